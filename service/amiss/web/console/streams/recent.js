// A key's records, from its history, its alerts and what came while the page was open, laid out for the charts.

import { extent } from "../charts/ranges.js";
import { seconds } from "../format.js";
import { episodeOf } from "./alert.js";

const MOST_KEPT = 3600;
const KEPT_IN_FULL = 91; // By the service, which has buckets of earlier ones.
const MOSTLY = 0.7;

const isWhole = (record) => !record.until;
const endOf = (record) => seconds(record.until ?? record.time);
const middleOf = (record) => (seconds(record.time) + endOf(record)) / 2;

/**
 * `kept`, and then the whole records that are new in `recent`. If the two do not overlap, records were missed or the key
 * began again, and no line may join them.
 */
export function joined(kept, recent) {
  const identity = (record) => JSON.stringify([record.time, record.values]);
  const last = kept.length && identity(kept.at(-1));
  const full = recent.filter(isWhole).slice(-KEPT_IN_FULL);
  const overlap = full.findLastIndex((record) => identity(record) === last);
  return overlap < 0 ? full : [...kept, ...full.slice(overlap + 1)].slice(-MOST_KEPT);
}

/** The whole records of all these lists, and the buckets of the first that has any, where they add something. */
export function merged(...lists) {
  let whole = [];
  for (const list of lists) {
    const known = new Set(whole.map(({ time }) => time));
    whole = [...whole, ...list.filter((record) => isWhole(record) && !known.has(record.time))];
  }
  const buckets = (lists.find((list) => !list.every(isWhole)) ?? []).filter((record) => !isWhole(record));
  const ordered = inOrder([...buckets, ...whole], ({ time }) => seconds(time));
  const within = new Map(buckets.map((bucket) => [bucket, []]));
  let bucket = null;
  for (const record of ordered) {
    if (!isWhole(record)) bucket = record;
    else if (bucket && seconds(record.time) < endOf(bucket)) within.get(bucket).push(record);
  }
  return inOrder(
    ordered.flatMap((record) => (within.get(record)?.length ? uncovered(record, within.get(record)) : record)),
    middleOf,
  );
}

/** What is left to draw of a bucket in which some whole records lie. Their own outliers must not be drawn twice. */
function uncovered(bucket, records) {
  const [[first, last], [start, end]] = [timesOf(records), timesOf([bucket])];
  const adds =
    last - first < MOSTLY * (end - start) && (!records.some(({ flag }) => flag) || hidesOutlier(bucket, records));
  return adds
    ? { ...bucket, ...(first - start > end - last ? { until: records[0].time } : { time: records.at(-1).time }) }
    : [];
}

const inOrder = (records, timeOf) =>
  records
    .map((record) => [timeOf(record), record])
    .sort(([a], [b]) => a - b)
    .map(([, record]) => record);

/** Whether a bucket went well beyond both its band and the whole records that cover a part of it. */
function hidesOutlier({ least, most, low, high }, records) {
  return Object.keys(most).some((name) => {
    if (most[name] == null) return false;
    const [bottom, top] = extent(
      [low[name], high[name]],
      records.map(({ values }) => values[name]),
    );
    const margin = (top - bottom) / 10;
    return least[name] < bottom - margin || most[name] > top + margin;
  });
}

export const between = (records, since, until) =>
  records.filter((record) => endOf(record) >= (since ?? -Infinity) && seconds(record.time) <= (until ?? Infinity));

/** The first and the last time that they cover. */
export const timesOf = (records) => (records.length ? [seconds(records[0].time), endOf(records.at(-1))] : []);

/**
 * The series and episodes that a `timeline` shows. `fields` each have a `name`, `unit` and `rate`; the score comes last.
 * Records that are not `timed` go by their number, and the last of them is number `count`.
 */
export function toCharts(records, { fields, alerts, timed, count = 0 }) {
  const times = records.map((record) => seconds(record.time));
  const x = timed ? apart(records.map(middleOf)) : records.map((_, at) => Math.max(count - records.length, 0) + at + 1);
  const flags = records.flatMap((record, at) => (record.flag ? [at] : []));
  const bucketsOf = (name) =>
    records.map((record, at) => {
      if (isWhole(record) || !timed) return null;
      const [least, most] = [record.least[name], record.most[name]];
      return name && least == null ? null : { from: times[at], to: endOf(record), least, most };
    });
  const field = ({ name, unit, rate }) => {
    const [values, low, high] = ["values", "low", "high"].map((part) =>
      records.map((record) => record[part][name] ?? null),
    );
    return { x, flags, values, low, high, unit, rate, buckets: bucketsOf(name) };
  };
  const score = { x, flags, values: records.map((record) => record.score), buckets: bucketsOf(null) };
  const place = (alert) =>
    timed ? episodeOf(alert) : alert.fields.length ? episodeByCount(alert, records, times, x) : [];
  return { series: [...fields.map(field), score], episodes: alerts.flatMap(place) };
}

/** A chart needs its times to rise, so one that repeats is moved on by a hair. */
function apart(times) {
  let last = -Infinity;
  return times.map((time) => (last = Math.max(time, last + 1e-4)));
}

/** An alert's episode among records that share times. Its first record is known by its value. */
function episodeByCount(alert, records, times, x) {
  const [{ name, value }] = alert.fields;
  const { from, to } = episodeOf(alert);
  // A batch's records are dated a hair apart, so that one may be a little later than the alert.
  const isOpening = (record, at) => times[at] >= from && times[at] < from + 1 && record.values[name] === value;
  const first = records.findIndex(isOpening);
  const start = first < 0 ? x[0] - 1 : x[first];
  if (to === null) return { from: start, to };
  const beforeClosing = times.findLastIndex((time) => time < to);
  let last = Math.max(first, beforeClosing);
  if (last < 0 || (first < 0 && from > times[0])) return [];
  // Its last record is somewhere in the closing batch, so the flags have to tell.
  while (records[last + 1]?.flag) last++;
  return { from: start, to: x[last] + 1 };
}
