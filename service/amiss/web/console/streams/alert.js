// An alert and its explanation.

import { h } from "../dom.js";
import { duration, keyName, numbers, seconds } from "../format.js";

const ENDINGS = { recovered: "Recovered", adapted: "Adapted", forgotten: "Forgotten" };
// The same fields as the service names when it puts an alert in words.
const MOST_BLAMED = 3;
const LEAST_SHARE = 0.2;

/** When it opened and closed, in Unix seconds. `to` is null while it is open. */
export const episodeOf = (alert) => ({
  from: seconds(alert.time),
  to: alert.closed_time && seconds(alert.closed_time),
});

export const lastedFor = ({ from, to }) => to !== null && duration(Math.max(0, to - from));

/** `when` and `lasted` are in words. `action` holds the `href` or `onclick` that leads to its chart, if any does. */
export function alertItem(alert, { when, lasted, action, showKey = true }) {
  const state = alert.state === "open" ? h("span.badge.alerting", "Open") : h("span.badge", ENDINGS[alert.reason]);
  const blamed = alert.fields.filter((field, rank) => rank === 0 || (rank < MOST_BLAMED && field.share >= LEAST_SHARE));
  const title = showKey ? keyName(alert.key) : when;
  const detail = [showKey && when, lasted && `lasted ${lasted}`];
  const body = [
    h("span.row.spread", h("b.name", title), state),
    h("span.hint", detail.filter(Boolean).join(" · ")),
    alert.kind === "silence" ? h("span", "No records are arriving.") : blamed.map(explanation),
  ];
  const tag = action ? (action.href ? "a" : "button") : "div";
  return h("li", h(`${tag}.item.alert`, { ...action, "data-id": alert.id }, body));
}

function explanation({ name, value, low, high, share }) {
  const [shown, from, to] = numbers([value, low, high]);
  return h(
    "span.blame",
    h("span", h("b", name), " is ", h("b.surprise", shown), ", ", h("span.whole", `expected ${from} to ${to}`)),
    gauge(value, low, high),
    h("span.hint", `${Math.round(100 * share)}% of the surprise`),
  );
}

/** The value as a dot beside its expected range. */
function gauge(value, low, high) {
  const least = Math.min(value, low);
  const most = Math.max(value, high);
  const percent = (part) => `${(100 * part) / (most - least) || 0}%`;
  return h(
    "span.gauge",
    h("i.band", { style: { left: percent(low - least), width: percent(high - low) } }),
    h("i.dot.flag", { style: { left: percent(value - least) } }),
  );
}
