// Axes and scales, as uPlot's options.

import { number, numbers } from "../format.js";
import { colour } from "./colours.js";
import { padded } from "./ranges.js";

const EVEN_SCALE = 1;
const LOG_SCALE = 3;
const CUSTOM_SCALE = 100;
const HIGHEST_SCORE_DRAWN = 1e9;
const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;

function axis(more) {
  return {
    stroke: () => colour("muted"),
    font: FONT,
    labelFont: FONT,
    labelSize: 18,
    grid: { stroke: () => colour("grid"), width: 1 },
    ticks: { show: false },
    values: (_, splits) => numbers(splits),
    ...more,
  };
}

export const xAxis = (more) => axis({ size: 26, space: (chart) => (chart.width < 500 ? 62 : 90), ...more });

/** It widens for long numbers. */
export function yAxis(more) {
  const size = (_, labels) => Math.max(52, 12 + 6.5 * Math.max(0, ...(labels ?? []).map((label) => label.length)));
  return axis({ size, space: 28, ...more });
}

/** The scale and the ticks of a field's `ruler`. */
export function ruled({ name, range, log }) {
  const ticks = { splits: () => logTicks(range), filter: (_, splits) => splits };
  return {
    // Across, half of the last label may lie past the end.
    padding: [8, Math.max(16, 3.5 * number(range[1]).length), 0, 0],
    scale: { time: false, range: () => range, distr: log ? LOG_SCALE : EVEN_SCALE },
    axis: log ? { label: `${name} (log axis)`, ...ticks } : { label: name },
  };
}

/** Powers of ten, with some numbers between them if they are few. */
function logTicks([low, high]) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.log10(high)];
  const decades = last - Math.log10(low);
  const leads = decades > 3 ? [1] : decades > 1 ? [1, 3] : [1, 1.5, 2, 3, 5, 7];
  const ticks = [];
  for (let power = first; power <= last; power += Math.ceil(decades / 6)) {
    ticks.push(...leads.map((lead) => Number(`${lead}e${power}`)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

export const drawnScore = (score) => (score == null ? null : Math.min(score, HIGHEST_SCORE_DRAWN));

/** A scale and axis that are even near the usual scores and logarithmic far above, so that one spike hides nothing. */
export function scoreScale(more) {
  let floor = 0;
  const toHeight = (score) => Math.asinh((score - floor) / 4);
  const toScore = (height) => 4 * Math.sinh(height) + floor;
  const range = (_, low, high) => {
    floor = low ?? 0;
    return padded([0, toHeight(Math.max(high ?? 1, floor + 1))], 0.08).map(toScore);
  };
  // Ticks are evenly spaced, and then each is rounded as far as it can be without reaching the next.
  const splits = (chart, _, low, high) => {
    const count = Math.max(3, Math.round(chart.height / 45));
    const spacing = (toHeight(high) - toHeight(low)) / count;
    const rounded = Array.from({ length: count }, (_, at) => {
      const height = toHeight(low) + (at + 0.5) * spacing;
      const step = 10 ** Math.floor(Math.log10((toScore(height + spacing) - toScore(height)) / 2));
      return Math.round(toScore(height) / step) * step;
    });
    return [...new Set(rounded)].filter((score) => score >= low && score <= high);
  };
  const values = (_, scores) => scores.map((score) => (score < 1e6 ? number(score) : score.toExponential(0)));
  return {
    scale: { distr: CUSTOM_SCALE, fwd: toHeight, bwd: toScore, range },
    axis: yAxis({ splits, filter: (_, scores) => scores, values, ...more }),
  };
}
