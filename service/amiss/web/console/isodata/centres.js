// Clusters as a table, and as files to save.

import { groupSwatch } from "../charts/colours.js";
import { card, h, table } from "../dom.js";
import { cellsOf, csvOf, downloadButton, stemOf } from "../files.js";
import { number } from "../format.js";
import { errorNotice } from "../tasks.js";
import { attemptPlainly } from "../wording.js";
import { radiiOf } from "./units.js";

const MOST_LISTED = 200;
const MOST_DIGITS = 17;

/** Clusters are numbered from 1, on the page and in the files. `source` is the table that was read, if any. */
export function centresCard({ found, columns, file, source, scaling }, tints) {
  const { fields, clusters, labels } = found;
  const radii = radiiOf(found, columns, scaling);
  const rows = centresInWords(clusters.slice(0, MOST_LISTED)).map((centre, at) => [
    h("span.row", h(`i.${groupSwatch(tints[at])}`), at + 1),
    number(clusters[at].size),
    number(radii[at], 3),
    ...centre,
  ]);
  const notice = errorNotice();
  async function labelled() {
    const own = source ? await cellsOf(source) : { columns: fields, cells: columns };
    return csvOf(
      [...own.columns, "cluster"],
      labels.map((label, at) => [...own.cells.map((column) => column[at]), label === null ? null : label + 1]),
    );
  }
  const centres = () =>
    csvOf(
      ["cluster", "points", `radius in ${scaling.units}`, ...fields],
      clusters.map(({ size, center }, at) => [at + 1, size, radii[at], ...center]),
    );
  const downloads = h(
    "div.row",
    downloadButton("Download labels", `${stemOf(file)}-labels.csv`, labelled, (save) => attemptPlainly(notice, save)),
    downloadButton("Download centres", `${stemOf(file)}-centres.csv`, centres),
  );
  const notes = [
    `Radii are in ${scaling.units}, as the threshold is.`,
    scaling.length && "Centres are in the file's units.",
    clusters.length > MOST_LISTED && `These are the first ${MOST_LISTED}; the download has them all.`,
  ];
  return card(
    [h("h2", "Centres"), downloads],
    notice,
    table(["Cluster", "#Points", "#Radius", ...fields.map((name) => `#${name}`)], rows),
    h("p.hint", notes.filter(Boolean).join(" ")),
  );
}

/** With the digits that place each centre within its cluster, and as many more as it takes to tell them apart. */
function centresInWords(clusters) {
  const needed = ({ center, min, max }, field) => {
    const narrowness = Math.abs(center[field]) / (max[field] - min[field]);
    return Number.isFinite(narrowness) ? 3 + Math.max(0, Math.ceil(Math.log10(narrowness))) : 7;
  };
  for (let more = 0; ; more++) {
    const texts = clusters.map((cluster) =>
      cluster.center.map((value, field) => number(value, Math.min(needed(cluster, field) + more, MOST_DIGITS))),
    );
    if (new Set(texts.map((text) => text.join(" "))).size === texts.length || more === MOST_DIGITS) return texts;
  }
}
