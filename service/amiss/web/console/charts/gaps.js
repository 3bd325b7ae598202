// Where a line must break, because nothing is known of the time between two of its points.

import { quantile } from "./ranges.js";

const USUAL_STEPS_OF_A_PAUSE = 4;
// A gap of a few pixels would hide the lone peak beside it.
const NARROWEST_PIXELS = 12;

/** In the canvas's pixels, with those of `missing` values. */
export function gapsIn(chart, { x: xs, buckets = [] }, missing) {
  const toPixels = (at) => xs.slice(at, at + 2).map((x) => chart.valToPos(x, "x", true));
  const steps = xs.slice(1).map((x, at) => (buckets[at] || buckets[at + 1] ? NaN : x - xs[at]));
  const longest = USUAL_STEPS_OF_A_PAUSE * quantile(steps.filter(Number.isFinite), 0.9);
  // Thinned records are far apart too, but then so are several of their neighbours.
  const stepsNear = (at) => steps.slice(Math.max(at - 4, 0), at + 5).filter(Number.isFinite);
  const isPause = (step, at) => longest && step > longest && !(stepsNear(at).sort((a, b) => b - a)[2] > step / 6);

  function lacksBucket(at) {
    const [before, after] = [buckets[at], buckets[at + 1]];
    const near = buckets.slice(Math.max(at - 1, 0), at + 3).filter(Boolean);
    const width = Math.max(...near.map(({ from, to }) => to - from));
    // Beside whole records, a bucket that they cover in part is left out, and that is no gap.
    return (after?.from ?? xs[at + 1]) - (before?.to ?? xs[at]) > (before && after ? 0.5 : 1.5) * width;
  }

  const pauses = steps.flatMap((step, at) => (isPause(step, at) ? [toPixels(at)] : []));
  const holes = steps.flatMap((step, at) => (Number.isNaN(step) && lacksBucket(at) ? [toPixels(at)] : []));
  const wide = pauses.filter(([from, to]) => to - from > NARROWEST_PIXELS);
  return [...missing, ...wide, ...holes].sort((a, b) => a[0] - b[0]);
}
