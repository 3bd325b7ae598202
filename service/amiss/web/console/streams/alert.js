// An alert and its explanation. The backtest's report uses this too, so it calls nothing.

import { h } from "../dom.js";
import { counted, duration, perUnit, recentMoment, seconds } from "../format.js";
import { written } from "../units.js";
import { keyParts } from "./names.js";

const SEVERITIES = { warning: "Warning", critical: "Critical" };
const ENDINGS = {
  recovered: "Recovered",
  adapted: "Adapted",
  superseded: "Superseded",
  forgotten: "No longer reported",
  reconfigured: "Settings changed",
  no_peers: "No peers left",
  noise: "Noise",
  normal: "New normal",
};
const MOST_LISTED = 3;
const LEAST_SHARE = 0.2;
const DIGITS = 3;

/** When its anomaly began and ended, in Unix seconds. `to` is null while it is open. */
export const episodeOf = (alert) => ({
  from: seconds(alert.time),
  to: alert.closed_time && seconds(alert.ended_time ?? alert.closed_time),
});

export const lastedFor = ({ from, to }) => to !== null && (to > from ? duration(to - from) : "a moment");

/** The ceiling or floor that a field of an alert has passed, or is heading for. */
export const limitOf = ({ ceiling, floor }) => ceiling ?? floor;

export function isAmiss(field) {
  const { value, low, high, stuck, ceiling, floor, reaches_at: reachesAt } = field;
  if (limitOf(field) != null)
    return Boolean(reachesAt) || value > (ceiling ?? Infinity) || value < (floor ?? -Infinity);
  return stuck || (value != null && low != null && (value < low || value > high));
}

/** The fields that it was opened for, the worst first. */
export const blamedFields = (alert) =>
  alert.fields.filter((field, rank) => rank === 0 || field.share >= LEAST_SHARE || isAmiss(field));

/** The fields that are out of range, or stuck, at its key's latest record. If none is, the first that it was opened for. */
export function currentFields({ current, fields }) {
  const isOfLimit = fields.some((field) => limitOf(field) != null);
  const judged = (current ?? []).filter(
    (field) => field.value != null && (isOfLimit ? limitOf(field) : field.low) != null,
  );
  return judged.some(isAmiss) ? judged.filter(isAmiss) : judged.filter(({ name }) => name === fields[0]?.name);
}

export const severityBadge = ({ severity, state }) =>
  h(`span.badge.${severity}`, { class: state === "open" && "solid" }, SEVERITIES[severity]);

export const endingOf = ({ reason }) => ENDINGS[reason] ?? reason;

export const endingBadge = (alert) => alert.state === "closed" && h("span.badge", endingOf(alert));

/** If its key has stopped sending, the time of its last record. What that one said is no longer news. */
export const staleSince = ({ current }) => current?.[0]?.stale_since;

export const silenceText = (alert) => (alert.state === "open" ? "No records are arriving." : "No records arrived.");

/**
 * `when` and `lasted` are in words. `action` holds the `href` or `onclick` that leads to its chart, if any does.
 * One that is `brief` has a card elsewhere to tell the rest. The `shared` labels of a series are left out.
 */
export function alertItem(alert, { when, lasted, action, showKey = true, brief = false, shared }) {
  const stale = staleSince(alert);
  const now = stale ? [] : currentFields(alert);
  const fields = now.length ? now : blamedFields(alert);
  const isOpen = alert.state === "open";
  const listed = fields.slice(0, brief && !isOpen ? 1 : MOST_LISTED);
  const unlisted = fields.slice(listed.length);
  const detail = [
    alert.stream,
    isOpen && (showKey ? `open since ${when}` : "open"),
    !isOpen && showKey && when,
    lasted && `lasted ${lasted}`,
    stale && `not heard from since ${recentMoment(seconds(stale))}`,
    now.length > 0 && !now.some(isAmiss) && "back in range",
    alert.verdict && alert.verdict !== alert.reason && `marked ${alert.verdict}`,
  ];
  const style = { withGauge: isOpen || !brief, withShare: !brief && fields.length > 1 };
  const [name, labels] = showKey ? keyParts(alert.key, shared) : [h("span.name", when)];
  const body = [
    h("span.row.spread", h("b", name), severityBadge(alert)),
    labels,
    h("span.row.spread", h("span.hint", detail.filter(Boolean).join(" · ")), endingBadge(alert)),
    alert.kind === "silence" && h("span", silenceText(alert)),
    listed.map((field) => explanation(field, now.length ? "is" : "was", style)),
    unlisted.length === 1 && h("span.hint", `and ${unlisted[0].name}`),
    unlisted.length > 1 && h("span.hint", `and ${counted(unlisted.length, "more field")}`),
  ];
  const tag = action ? (action.href ? "a" : "button") : "div";
  return h("li", h(`${tag}.item.alert`, { ...action, "data-id": alert.id }, body));
}

/** As `alertItem`, with times as the console gives them. */
export function liveAlert(alert, options) {
  const episode = episodeOf(alert);
  return alertItem(alert, { when: recentMoment(episode.from), lasted: lastedFor(episode), brief: true, ...options });
}

/** `verb` is "is" for a field as it is now, and "was" for one as the alert opened. */
export function explanation(
  field,
  verb,
  { withGauge = true, withShare = false, surprising = verb === "was" || isAmiss(field) } = {},
) {
  if (limitOf(field) != null) return againstLimit(field, verb, surprising);
  const { name, value, low, high, share, rate, stuck, unit } = field;
  const [shown, from, to] = written([value, low, high], unit, DIGITS);
  const reading = [h("b.reading", { class: surprising && "surprise" }, shown), perUnit(rate)];
  const [median] = written([field.expected], unit, DIGITS);
  const usual = field.peers ? `where ${field.peers} peers ${verb === "is" ? "are" : "were"} at ${median}` : null;
  const words = stuck
    ? [` ${verb === "is" ? "has" : "had"} not changed from `, reading]
    : [` ${verb} `, reading, ", ", h("span.whole", usual ?? `expected ${from} to ${to}`)];
  return h(
    "span.blame",
    h("span", h("b", name), words),
    withGauge && !stuck && gauge(value, low, high, surprising),
    withShare && h("span.hint", `${Math.round(100 * share)}% of the surprise`),
  );
}

function againstLimit(field, verb, surprising) {
  const { name, value, ceiling, rate, unit, reaches_at: reachesAt } = field;
  const [shown, limit] = written([value, limitOf(field)], unit, DIGITS);
  const its = `its ${ceiling == null ? "floor" : "ceiling"} of ${limit}`;
  const when = reachesAt && recentMoment(seconds(reachesAt)).slice(0, -3);
  const words = when
    ? `heading for ${its} at about ${when}`
    : `${value > limitOf(field) ? "above" : value < limitOf(field) ? "below" : "at"} ${its}`;
  const reading = h("b.reading", { class: surprising && "surprise" }, shown);
  return h("span.blame", h("span", h("b", name), ` ${verb} `, reading, perUnit(rate), `, ${words}`));
}

/** The value as a dot beside its expected range. */
function gauge(value, low, high, surprising) {
  const least = Math.min(value, low);
  const most = Math.max(value, high);
  const percent = (part) => `${(100 * part) / (most - least) || 0}%`;
  return h(
    "span.gauge",
    h("i.band", { style: { left: percent(low - least), width: percent(high - low) } }),
    h("i.dot", { class: surprising && "flag", style: { left: percent(value - least) } }),
  );
}
