// Clusters as a chart.

import { GROUP_COLOURS, colour, darkScheme, groupColours } from "../charts/colours.js";
import { scatter } from "../charts/points.js";
import { extent, padded } from "../charts/ranges.js";
import { axisChoices } from "../controls.js";
import { card, fill, h, legend, warningNotices } from "../dom.js";
import { counted } from "../format.js";
import { latestOnly } from "../tasks.js";
import { reworded } from "../wording.js";
import { centresCard } from "./centres.js";

const MOST_COMPARED = 500;

/**
 * In `result`, `found` is the service's reply for a `file` under a `scaling`, and `columns` are its points by field.
 * A `picture` is drawn beneath them.
 */
export function showClusters(element, result, signal) {
  const { found, columns, picture } = result;
  const area = h(picture ? "div.square" : "div.tall");
  const nextSignal = latestOnly(signal);
  const { fields, clusters, labels } = found;
  const tints = tintsOf(clusters.map((cluster) => cluster.center));

  function draw([across, up]) {
    // One field is drawn against each row's place in the file.
    const points = [columns[across], columns[up] ?? labels.map((_, at) => at + 1)];
    const names = [fields[across], fields[up] ?? "Row"];
    const rulers = names.map((name, axis) => ({ name, range: picture ? [0, 1] : padded(extent(points[axis])) }));
    const place = (point, height) => [point[across], point[up] ?? height];
    const boxes = clusters.map(({ min, max, center }) => ({
      min: place(min, 1),
      max: place(max, labels.length),
      centre: place(center, labels.length / 2),
    }));
    scatter(area, {
      rulers,
      points,
      groups: labels.map((label) => tints[label]),
      yDown: Boolean(picture),
      under: picture && ((pen) => drawPicture(pen, picture)),
      over: (pen) => drawBoxes(pen, boxes, tints),
      signal: nextSignal(),
    });
  }

  const title = `${counted(clusters.length, "cluster")} of ${counted(labels.filter((label) => label !== null).length, "point")}`;
  const ending = found.converged
    ? `Settled after ${counted(found.iterations, "iteration")}`
    : "Some points are nearer to another cluster's centre";
  const marks = legend([
    ["dot.group-0", "Point"],
    ["centre", "Centre"],
    ["box", "Bounding box"],
  ]);
  // The file's other warnings stand beside its fields.
  const leftOut = found.warnings.filter((warning) => warning.includes(" left out of the clusters"));
  const heading = [h("h2", title), h("span.hint", ending), axisChoices(["Across", "Up"], fields, draw)];
  fill(element, card(heading, warningNotices(leftOut.map(reworded)), area, marks), centresCard(result, tints));
}

/** There are few colours, so each cluster takes the one whose nearest holder is farthest away. */
function tintsOf(centres) {
  const tints = [];
  centres.forEach((centre, cluster) => {
    const nearest = Array(GROUP_COLOURS).fill(Infinity);
    for (let other = Math.max(0, cluster - MOST_COMPARED); other < cluster; other++) {
      const distance = Math.hypot(...centre.map((value, field) => value - centres[other][field]));
      nearest[tints[other]] = Math.min(nearest[tints[other]], distance);
    }
    tints.push(nearest.indexOf(Math.max(...nearest)));
  });
  return tints;
}

/** Faintly, and in the dark as its negative, so that the points stand out. */
function drawPicture({ ctx, box }, picture) {
  Object.assign(ctx, { globalAlpha: 0.16, filter: darkScheme.matches ? "invert(1)" : "none" });
  ctx.drawImage(picture, box.left, box.top, box.width, box.height);
}

function drawBoxes({ ctx, unit, x, y, dot }, boxes, tints) {
  const ofGroup = groupColours();
  const [ink, surface] = ["ink", "surface"].map(colour);
  boxes.forEach(({ min: [left, bottom], max: [right, top] }, group) => {
    Object.assign(ctx, { strokeStyle: ofGroup(tints[group]), lineWidth: unit });
    ctx.strokeRect(x(left), y(bottom), x(right) - x(left), y(top) - y(bottom));
  });
  for (const { centre } of boxes) dot(x(centre[0]), y(centre[1]), boxes.length > 100 ? 2.5 : 4.5, ink, surface);
}
