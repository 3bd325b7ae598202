// What lies ahead of a field's records: its forecast with a band, and its ceiling and floor.

import { written } from "../units.js";
import { colour } from "./colours.js";
import { isWithin } from "./ranges.js";

const SIDES = ["ceiling", "floor"];

/** The values that a chart of this range of time may have to make room for. */
export function aheadInView({ forecast, limits }, xRange) {
  const inView = (_, at) => isWithin(xRange, forecast.x[at]);
  const band = forecast ? [...forecast.low.filter(inView), ...forecast.high.filter(inView)] : [];
  return { band, limits: SIDES.map((side) => limits?.[side]).filter((limit) => limit != null) };
}

export function drawForecast({ ctx, unit, x, y }, { forecast }) {
  if (!forecast) return;
  const points = (values) => values.map((value, at) => [x(forecast.x[at]), y(value)]);
  const trace = (path) => {
    ctx.beginPath();
    for (const point of path) ctx.lineTo(...point);
  };
  Object.assign(ctx, { fillStyle: colour("band"), strokeStyle: colour("accent"), lineWidth: 1.25 * unit });
  trace([...points(forecast.high), ...points(forecast.low).reverse()]);
  ctx.fill();
  ctx.setLineDash([4 * unit, 3 * unit]);
  trace(points(forecast.expected));
  ctx.stroke();
  ctx.setLineDash([]);
}

export function drawLimits({ ctx, box, unit, y }, series) {
  const font = `${11 * unit}px ${getComputedStyle(document.body).fontFamily}`;
  Object.assign(ctx, { fillStyle: colour("flag"), font, textAlign: "left" });
  for (const side of SIDES.filter((each) => series.limits?.[each] != null)) {
    const [limit, isCeiling] = [series.limits[side], side === "ceiling"];
    ctx.fillRect(box.left, Math.round(y(limit)), box.width, unit);
    ctx.textBaseline = isCeiling ? "top" : "bottom";
    const label = `${side} ${written([limit], series.unit)[0]}`;
    ctx.fillText(label, box.left + 4 * unit, y(limit) + (isCeiling ? 4 : -3) * unit);
  }
}
