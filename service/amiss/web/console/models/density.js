// Densities as the service scores them. With `partial`, one or two fields of a wider model give their marginal.

import { call, pathOf } from "../api.js";
import { extent, padded } from "../charts/ranges.js";

const SCRATCH = "console-comparison";
const TAIL = 5e-4;
const MOST_RECORDS_COMPARED = 20_000;

export function score({ name, version }, body, query, signal) {
  return call("POST", `${pathOf("models", name)}/score`, { body, query: { version, ...query }, signal });
}

export const scoreGrid = (model, fields, records, signal) =>
  score(model, { fields, records }, { partial: true }, signal);

/** The middles of `size` equal steps. */
export const grid = ([low, high], size) =>
  Array.from({ length: size }, (_, at) => low + ((at + 0.5) * (high - low)) / size);

export async function densities(model, field, xs, signal) {
  const records = xs.map((x) => [x]);
  const { scores } = await scoreGrid(model, [field], records, signal);
  return scores.map((surprise) => Math.exp(-surprise));
}

/** The range that holds nearly all of a field's density, widened for `values` unless they are far out. */
export async function rangeOf(model, field, values, signal) {
  const rough = await expectedRange(model, field, signal);
  const xs = grid(padded(rough, 5), 2000);
  const heights = await densities(model, field, xs, signal);
  let total = 0;
  const cumulative = heights.map((height) => (total += height));
  const ends = [TAIL, 1 - TAIL].map((share) => xs[cumulative.findIndex((mass) => mass > share * total)]);
  const usual = extent(rough, ends);
  const [least, most] = padded(usual, 2);
  const near = values.filter((value) => value > least && value < most);
  return padded(extent(near, padded(usual, 0.12)), 0.03);
}

/** At this threshold any record is flagged, and so is explained. A mixture explains it by the nearest component. */
async function expectedRange(model, field, signal) {
  const records = model.parameters.means?.map((mean) => [mean[model.fields.indexOf(field)]]) ?? [[1]];
  const query = { partial: true, explain: true, threshold: -1e300 };
  const { explanations } = await score(model, { fields: [field], records }, query, signal);
  return extent(explanations.flatMap(({ fields: [{ low, high }] }) => [low, high]));
}

/** Fits a family to the values as an inactive version of a scratch model, which is deleted once it has been scored. */
export async function comparison(family, values, xs, signal) {
  const path = pathOf("models", SCRATCH);
  const records = values.filter((_, at) => at % Math.ceil(values.length / MOST_RECORDS_COMPARED) === 0);
  // Not abortable: a version whose number never arrived could not be deleted.
  const model = await call("POST", `${path}/train`, { body: { records, family, activate: false } });
  try {
    return await densities(model, model.fields[0], xs, signal);
  } finally {
    await call("DELETE", `${path}/versions/${model.version}`, { keepalive: true });
  }
}
