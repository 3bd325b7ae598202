// Densities as the service scores them. With `partial`, one or two fields of a wider model give their marginal.

import { call, pathOf } from "../api.js";

const MOST_RECORDS_COMPARED = 20_000;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

export function score({ name, version }, body, query, signal) {
  return call("POST", `${pathOf("models", name)}/score`, { body, query: { version, track: false, ...query }, signal });
}

export function scoreGrid(model, fields, records, signal) {
  const { by, keyValues } = model;
  const body = keyValues
    ? { fields: [...by, ...fields], records: records.map((record) => [...keyValues, ...record]) }
    : { fields, records };
  return score(model, body, { partial: true }, signal);
}

export async function densities(model, field, xs, signal) {
  const records = xs.map((x) => [x]);
  const { scores } = await scoreGrid(model, [field], records, signal);
  return scores.map((surprise) => Math.exp(-surprise));
}

/** The densities at `xs` of a family that is fitted to the values. */
export async function comparison(family, values, xs, signal) {
  // An irrational step keeps in time with no pattern in the rows, such as hosts that take turns.
  const records = values.filter((_, at) => (at * GOLDEN_RATIO) % 1 < MOST_RECORDS_COMPARED / values.length);
  return (await call("POST", "v1/curve", { body: { records, family, at: xs }, signal })).densities;
}
