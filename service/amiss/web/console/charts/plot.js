// What every chart shares: a uPlot that fits its element, follows the colour scheme, and ends with its page.

import { h } from "../dom.js";
import { colour, darkScheme } from "./colours.js";

/** Fills `parent` with a place for a chart, which a screen reader calls `label`. */
export function plotArea(parent, label) {
  const area = h("div.plot", { role: "img", "aria-label": label });
  parent.replaceChildren(area);
  return area;
}

/** `under` and `over` draw beneath and above the series. Each is handed a `pen`. The stylesheet sets the size. */
export function plot(element, { under, over, hooks, ...options }, data, signal) {
  signal.throwIfAborted();
  const size = () => ({ width: element.clientWidth || 300, height: element.clientHeight || 150 });
  const layer = (draw) => (draw ? [(chart) => withPen(chart, draw)] : []);
  const layers = { drawAxes: layer(under), draw: [...layer(over), ...(hooks?.draw ?? [])] };
  const common = { legend: { show: false }, cursor: { show: false }, padding: [8, 16, 0, 0] };
  const chart = new uPlot({ ...size(), ...common, hooks: { ...hooks, ...layers }, ...options }, data, element);
  const resizes = new ResizeObserver(() => chart.setSize(size()));
  resizes.observe(element);
  darkScheme.addEventListener("change", () => chart.redraw(false), { signal });
  signal.addEventListener("abort", () => {
    resizes.disconnect();
    chart.destroy();
  });
  return chart;
}

/** A pen's `x` and `y` turn values into the canvas's pixels, of which `unit` make one of the page's. */
function withPen(chart, draw) {
  const { ctx, bbox: box } = chart;
  const unit = uPlot.pxRatio;
  if (chart.scales.x.min == null || chart.scales.y.min == null) return;
  const [x, y] = ["x", "y"].map((scale) => (value) => chart.valToPos(value, scale, true));
  const dot = (left, top, radius, fill, outline) => {
    ctx.beginPath();
    ctx.arc(left, top, radius * unit, 0, 2 * Math.PI);
    Object.assign(ctx, { fillStyle: fill, strokeStyle: outline ?? fill, lineWidth: unit });
    ctx.fill();
    if (outline) ctx.stroke();
  };
  ctx.save();
  ctx.beginPath();
  ctx.rect(box.left, box.top, box.width, box.height);
  ctx.clip();
  ctx.setLineDash([]);
  draw({ ctx, box, unit, x, y, dot });
  ctx.restore();
}

export function line(colourName, more) {
  return { stroke: () => colour(colourName), width: 1.5, points: { show: false }, ...more };
}
