// A field's histogram, under density curves.

import { ruled, xAxis, yAxis } from "./axes.js";
import { colour } from "./colours.js";
import { line, plot, plotArea } from "./plot.js";
import { extent } from "./ranges.js";
import { placing, steps } from "./rulers.js";

/**
 * Each of `curves` has `densities` at `xs`, a `colour`'s name, and perhaps a `dash`. A point `mass` has no density,
 * so the values `at` it are in no bar: it is a stem, which takes its `share` of the chart's height.
 */
export function histogram(parent, { ruler, values, xs, curves, mass, signal }) {
  const { scale, axis, padding } = ruled(ruler);
  const area = plotArea(parent, `Histogram of ${axis.label} under the fitted density`);
  const { edges, heights } = bars(ruler, values, mass);
  // On a log axis a density is per tenfold, so that equal areas are still equal shares.
  const stretched = (density, at) => density * (ruler.log ? xs[at] * Math.LN10 : 1);
  const lines = curves.map((curve) => curve.densities.map(stretched));
  const tallest = Math.max(0, ...heights);
  const [, peak] = extent(...lines);
  // A density can be endless at its edge.
  const top = 1.06 * (tallest ? Math.min(Math.max(tallest, peak), 2 * tallest) : peak) || 1;
  const options = {
    scales: { x: scale, y: { range: [0, top] } },
    axes: [xAxis(axis), yAxis({ label: ruler.log ? "Density per tenfold" : "Density", space: 45 })],
    series: [{}, ...curves.map((curve) => line(curve.colour, { width: 2, dash: curve.dash, pxAlign: 0 }))],
    under: ({ ctx, unit, x, y }) => {
      ctx.fillStyle = colour("bar");
      heights.forEach((height, bar) => {
        const [left, right] = [edges[bar], edges[bar + 1]].map((edge) => Math.round(x(edge)));
        ctx.fillRect(left, y(height), right - left - unit, y(0) - y(height));
      });
    },
    over: mass && ((pen) => drawStem(pen, Math.max(mass.at, ruler.range[0]), mass.share)),
  };
  plot(area, { ...options, padding }, [xs, ...lines], signal);
}

function drawStem({ ctx, box, unit, x, dot }, value, share) {
  const left = Math.max(x(value), box.left + 5 * unit);
  const height = 5 * unit + share * (box.height - 10 * unit);
  const top = box.top + box.height - height;
  ctx.fillStyle = colour("group-3");
  ctx.fillRect(left - 1.5 * unit, top, 3 * unit, height);
  dot(left, top, 4.5, ctx.fillStyle);
}

/** Heights are densities. */
function bars(ruler, values, mass) {
  const [toPlace] = placing(ruler.log);
  const even = steps(ruler, Math.round(Math.min(70, 12 + 2 * Math.sqrt(values.length))));
  const isCount = ruler.range[1] - ruler.range[0] > 1 && values.every(Number.isInteger);
  const edges = isCount ? betweenWholeNumbers(even, ruler.log) : even;
  const heights = edges.slice(1).fill(0);
  for (const value of values) {
    const bar = edges.findIndex((edge) => edge > value) - 1;
    if (bar >= 0 && value !== mass?.at) heights[bar] += 1 / values.length;
  }
  return {
    edges,
    heights: heights.map((share, bar) => share && share / (toPlace(edges[bar + 1]) - toPlace(edges[bar]))),
  };
}

/** Whole numbers get whole bars, or some would hold one more number than their neighbours. */
function betweenWholeNumbers(edges, log) {
  if (log) return [...new Set([...edges, edges.at(-1) + 1].map((edge) => Math.max(Math.round(edge), 1) - 0.5))];
  return edges.map((_, at) => Math.floor(edges[0]) - 0.5 + at * Math.ceil(edges[1] - edges[0]));
}
