// A field's histogram, under density curves.

import { xAxis, yAxis } from "./axes.js";
import { colour } from "./colours.js";
import { line, plot, plotArea } from "./plot.js";
import { extent } from "./ranges.js";

/** Each of `curves` has `densities` at `xs`, a `colour`'s name, and perhaps a `dash`. */
export function histogram(parent, { name, values, xs, curves, signal }) {
  const area = plotArea(parent, `Histogram of ${name} under the fitted density`);
  const { start, width, heights } = bars(values, xs[0], xs.at(-1));
  const tallest = Math.max(0, ...heights);
  const [, peak] = extent(...curves.map((curve) => curve.densities));
  // A density can be endless at its edge.
  const top = 1.06 * (tallest ? Math.min(Math.max(tallest, peak), 2 * tallest) : peak) || 1;
  const options = {
    scales: { x: { time: false }, y: { range: [0, top] } },
    axes: [xAxis({ label: name }), yAxis({ label: "Density", space: 45 })],
    series: [{}, ...curves.map((curve) => line(curve.colour, { width: 2, dash: curve.dash, pxAlign: 0 }))],
    under: ({ ctx, unit, x, y }) => {
      ctx.fillStyle = colour("bar");
      heights.forEach((height, bar) => {
        const [left, right] = [bar, bar + 1].map((edge) => Math.round(x(start + edge * width)));
        ctx.fillRect(left, y(height), right - left - unit, y(0) - y(height));
      });
    },
  };
  plot(area, options, [xs, ...curves.map((curve) => curve.densities)], signal);
}

/** Heights are densities. Whole numbers get whole bars, or some would hold one more number than their neighbours. */
function bars(values, low, high) {
  const whole = values.every(Number.isInteger);
  const even = (high - low) / Math.min(70, 12 + 2 * Math.sqrt(values.length));
  const [start, width] = whole ? [Math.floor(low) - 0.5, Math.ceil(even)] : [low, even];
  const heights = Array(Math.ceil((high - start) / width)).fill(0);
  for (const value of values) {
    const bar = Math.floor((value - start) / width);
    if (bar in heights) heights[bar] += 1 / (values.length * width);
  }
  return { start, width, heights };
}
