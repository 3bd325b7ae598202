// A field's peers, behind its own line: their median, and a band that holds most of them.

import { colour } from "./colours.js";
import { isWithin } from "./ranges.js";

/** The values that a chart of this range of time makes room for. */
export const peersInView = ({ peers }, xRange) =>
  peers ? [peers.low, peers.high].flatMap((edge) => edge.filter((_, at) => isWithin(xRange, peers.x[at]))) : [];

/** Their median at the time nearest to `x`, if they have one. */
export function peersAt({ peers }, x) {
  if (!peers) return null;
  const step = peers.x[1] - peers.x[0] || Infinity;
  return peers.median[Math.round((x - peers.x[0]) / step)] ?? null;
}

export function drawPeers({ ctx, unit, x, y }, { peers }) {
  if (!peers) return;
  const runs = [[]];
  peers.median.forEach((value, at) => (value == null ? runs.push([]) : runs.at(-1).push(at)));
  const trace = (places, values) => places.forEach((at) => ctx.lineTo(x(peers.x[at]), y(values[at])));
  Object.assign(ctx, { fillStyle: colour("peers-band"), strokeStyle: colour("peers"), lineWidth: 1.25 * unit });
  for (const run of runs) {
    ctx.beginPath();
    trace(run, peers.high);
    trace(run.toReversed(), peers.low);
    ctx.fill();
    ctx.beginPath();
    trace(run, peers.median);
    ctx.stroke();
  }
}
