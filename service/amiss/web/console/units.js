// Values in the units that a stream's settings give them, written as its pages write them.

import { number, numbers } from "./format.js";

const SCALES = new Map([
  ["seconds", Object.entries({ ns: 1e-9, µs: 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600, days: 86400 })],
  ["bytes", ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((name, power) => [name, 1024 ** power])],
]);
const SECONDS_UP_TO = 120;

/** With as many digits as it takes to tell them apart. */
export const written = (values, unit, digits) => numbers(values, digits, (value, shown) => inUnit(value, unit, shown));

/** The unit for an axis. A name of the user's own would only crowd it. */
export const axisUnit = (unit) => (unit === "ratio" || SCALES.has(unit) ? unit : null);

function inUnit(value, unit, digits) {
  if (value == null || !unit) return number(value, digits);
  if (unit === "ratio") return `${number(100 * value, digits)}%`;
  const scales = SCALES.get(unit) ?? [[unit, 1]];
  const size = Math.abs(value) || 1;
  const largest = unit === "seconds" && size < SECONDS_UP_TO ? Math.min(size, 1) : size;
  const [name, scale] = scales.findLast(([, each]) => each <= largest) ?? scales[0];
  return `${number(value / scale, digits)} ${name}`;
}

/** That of the first rule that matches the key, or else the stream's. */
export function unitOf(stream, key, field) {
  const rule = stream?.rules.find(({ match }) => matches(match, key));
  const own = (unit) => (unit?.constructor !== Object ? unit : Object.hasOwn(unit, field) ? unit[field] : null);
  return own(rule?.unit) ?? own(stream?.unit);
}

/** `*` stands for any text. */
export function matches(pattern, key) {
  const [first, ...parts] = pattern.split("*");
  if (!parts.length) return key === pattern;
  const last = parts.pop();
  let at = key.startsWith(first) ? first.length : Infinity;
  for (const part of parts) at = key.includes(part, at) ? key.indexOf(part, at) + part.length : Infinity;
  return at + last.length <= key.length && key.endsWith(last);
}
