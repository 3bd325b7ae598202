// Charts of a dot a record.

import { drawnScore, ruled, scoreScale, xAxis, yAxis } from "./axes.js";
import { GROUP_COLOURS, colour, groupColours } from "./colours.js";
import { plot, plotArea } from "./plot.js";
import { extent, padded } from "./ranges.js";

const CROWDED = 2000;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((step) => [step, 2 * step, 5 * step]);

// The dots are drawn by hand, since uPlot needs its x in order. Its own series only carries the ranges.
const unseenSeries = () => [{}, { paths: () => null, points: { show: false } }];

/**
 * Points `[xs, ys]` coloured by their `groups`, with those in `flags` marked. Each of the two `rulers` has a `name`,
 * a `range` and perhaps `log`; a point beyond them sits on the edge. `under` and `over` are as for `plot`.
 */
export function scatter(parent, { rulers, points, groups, flags, yDown, under, over, signal }) {
  const area = plotArea(parent, `Scatter chart of ${rulers[1].name} against ${rulers[0].name}`);
  const [across, up] = rulers.map(ruled);
  const ranges = rulers.map((ruler) => ruler.range);
  const options = {
    scales: { x: across.scale, y: { ...up.scale, dir: yDown ? -1 : 1 } },
    axes: [xAxis(across.axis), yAxis({ ...up.axis, space: 45 })],
    padding: across.padding,
    series: unseenSeries(),
    under,
    over: (pen) => {
      drawDots(pen, points, ranges, groups, flags);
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
  const range = padded([1, scores.length], 0.01);
  const ranges = [range, extent(heights, [level])];
  const options = {
    scales: { x: { time: false, range }, y: y.scale },
    axes: [xAxis({ label: "Row", incrs: WHOLE_STEPS }), y.axis],
    series: unseenSeries(),
    over: (pen) => {
      drawDots(pen, [scores.map((_, index) => index + 1), heights], ranges, null, flags);
      pen.ctx.fillStyle = colour("flag");
      pen.ctx.fillRect(pen.box.left, pen.y(level), pen.box.width, pen.unit);
    },
  };
  plot(area, options, ranges, signal);
}

/** A dot is left out only if one of its colour is on the same pixel, so no group can vanish. Flags go on top. */
function drawDots({ ctx, box, unit, x, y, dot }, [xs, ys], [xRange, yRange], groups, flags) {
  const present = [...xs.keys()].filter((at) => xs[at] != null && ys[at] != null);
  const plain = present.filter((at) => !flags?.[at]);
  const flagged = present.filter((at) => flags?.[at]);
  const inside = (value, [low, high]) => Math.max(low, Math.min(value, high));
  const draw = (indices, radius, fill, outline) => {
    const taken = new Set();
    for (const at of indices) {
      const [left, top] = [x(inside(xs[at], xRange)), y(inside(ys[at], yRange))];
      const pixel = Math.round(top / unit) * Math.ceil(box.width + 1) + Math.round(left / unit);
      const place = pixel * GROUP_COLOURS + ((groups?.[at] ?? 0) % GROUP_COLOURS);
      if (!taken.has(place)) dot(left, top, radius, fill(at), outline);
      taken.add(place);
    }
  };
  const ofGroup = groupColours();
  const flag = colour("flag");
  ctx.globalAlpha = plain.length > CROWDED ? 0.55 : 0.85;
  draw(plain, plain.length > CROWDED ? 1.6 : 2.5, (at) => ofGroup(groups?.[at] ?? 0));
  ctx.globalAlpha = 1;
  draw(flagged, 3.75, () => flag, colour("surface"));
}
