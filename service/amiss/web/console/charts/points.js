// Charts of a dot a record.

import { drawnScore, scoreScale, xAxis, yAxis } from "./axes.js";
import { colour, groupColours } from "./colours.js";
import { plot, plotArea } from "./plot.js";
import { extent, padded } from "./ranges.js";

const MOST_DOTS = 20_000;
const CROWDED = 2000;

// The dots are drawn by hand, since uPlot needs its x in order. Its own series only carries the ranges.
const unseenSeries = () => [{}, { paths: () => null, points: { show: false } }];

/**
 * Points `[xs, ys]` coloured by their `groups`, with those in `flags` marked. Any beyond `ranges` sit on the edge.
 * `under` and `over` are as for `plot`.
 */
export function scatter(parent, { names, ranges, points, groups, flags, yDown, under, over, signal }) {
  const area = plotArea(parent, `Scatter chart of ${names[1]} against ${names[0]}`);
  const options = {
    scales: { x: { time: false, range: ranges[0] }, y: { range: ranges[1], dir: yDown ? -1 : 1 } },
    axes: [xAxis({ label: names[0] }), yAxis({ label: names[1], space: 45 })],
    series: unseenSeries(),
    under,
    over: (pen) => {
      drawDots(pen, points, groups, flags);
      over?.(pen);
    },
  };
  plot(area, options, ranges, signal);
}

/** Each record's score, in the file's order, with the threshold across. */
export function scoreChart(parent, { scores, flags, threshold, signal }) {
  const area = plotArea(parent, "Chart of each record's score against the threshold");
  const heights = scores.map(drawnScore);
  const level = drawnScore(threshold);
  const y = scoreScale({ label: "Score" });
  const range = padded([0, scores.length - 1], 0.01);
  const options = {
    scales: { x: { time: false, range }, y: y.scale },
    axes: [xAxis({ label: "Record" }), y.axis],
    series: unseenSeries(),
    over: (pen) => {
      drawDots(pen, [[...scores.keys()], heights], null, flags);
      pen.ctx.fillStyle = colour("flag");
      pen.ctx.fillRect(pen.box.left, pen.y(level), pen.box.width, pen.unit);
    },
  };
  plot(area, options, [range, extent(heights, [level])], signal);
}

/** Of very many records an even share is drawn. Flagged ones have a share of their own, and go on top. */
function drawDots({ ctx, box, x, y, dot }, [xs, ys], groups, flags) {
  const present = [...xs.keys()].filter((at) => xs[at] != null && ys[at] != null);
  const plain = present.filter((at) => !flags?.[at]);
  const flagged = present.filter((at) => flags?.[at]);
  const inside = (position, start, size) => Math.max(start, Math.min(position, start + size));
  const draw = (indices, radius, fill, outline) => {
    for (let next = 0; next < indices.length; next += Math.ceil(indices.length / MOST_DOTS)) {
      const at = indices[next];
      dot(inside(x(xs[at]), box.left, box.width), inside(y(ys[at]), box.top, box.height), radius, fill(at), outline);
    }
  };
  const ofGroup = groupColours();
  const flag = colour("flag");
  ctx.globalAlpha = plain.length > CROWDED ? 0.55 : 0.85;
  draw(plain, plain.length > CROWDED ? 1.6 : 2.5, (at) => ofGroup(groups?.[at] ?? 0));
  ctx.globalAlpha = 1;
  draw(flagged, 3.75, () => flag, colour("surface"));
}
