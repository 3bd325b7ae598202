// The page that `amiss backtest --report` writes.

import { timeline } from "./charts/timeline.js";
import { choice } from "./controls.js";
import { card, emptyItem, facts, fill, h, warningNotices } from "./dom.js";
import { counted, keyName, moment, number } from "./format.js";
import { alertItem, episodeOf, lastedFor } from "./streams/alert.js";
import { latestOnly } from "./tasks.js";

const backtest = JSON.parse(document.getElementById("backtest").textContent);
const { timed, alerts, charts } = backtest;
const title = h("h2.name");
const keyChoice = choice(
  "Key",
  charts.map((chart) => chart.key),
  showKey,
);
const heading = h("div.row.spread", title, charts.length > 1 && keyChoice);
const note = h("p.hint");
const area = h("div");
const nextSignal = latestOnly();
let shown;

/** Where an alert lies on the charts, which count records if there are no times. */
const placeOf = (alert) => (timed ? episodeOf(alert) : { from: alert.index, to: alert.closed_index });

function showKey(position) {
  if (shown?.position === position) return;
  const chart = charts[position];
  shown = { position, ...timeline(area, { names: chart.names, timed, utc: true, signal: nextSignal() }) };
  shown.show({ ...chart, episodes: alerts.filter((alert) => alert.key === chart.key).map(placeOf) });
  title.textContent = keyName(chart.key);
  keyChoice.control.value = position;
  note.textContent = [
    timed ? "Times are in UTC." : "Records are numbered from 0.",
    chart.score.x.length < chart.records && `The ${number(chart.records)} records are thinned to their highs and lows.`,
    chart.names.length < backtest.fields.length &&
      `These are ${chart.names.length} of ${backtest.fields.length} fields.`,
    charts.length < backtest.keys &&
      `Of ${number(backtest.keys)} keys, the ${charts.length} with most alerts have charts.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function showAlert(alert, position) {
  showKey(position);
  const { x } = charts[position].score;
  const { from, to } = placeOf(alert);
  // A thinned chart has few records near the alert, so the margin is counted in those that it has.
  const first = x.findIndex((at) => at >= from);
  const last = x.findLastIndex((at) => at <= (to ?? Infinity));
  const margin = Math.max(40, (last - first) >> 1);
  shown.zoom([x[Math.max(first - margin, 0)], x[Math.min(last + margin, x.length - 1)]]);
  heading.scrollIntoView({ block: "nearest" });
}

function listed(alert) {
  const { from, to } = placeOf(alert);
  const position = charts.findIndex((chart) => chart.key === alert.key);
  return alertItem(alert, {
    when: timed ? moment(from, true) : `Record ${number(from)}`,
    lasted: timed ? lastedFor({ from, to }) : to !== null && counted(to - from, "record"),
    action: position >= 0 && { type: "button", onclick: () => showAlert(alert, position) },
    showKey: alert.key !== "",
  });
}

function details() {
  const place = ({ index, field }) => `Record ${number(index)}${field === null ? "" : `, ${field}`}`;
  return card(
    "How the file was read",
    h("p", h("b", "Learned: "), backtest.fields.join(", ")),
    backtest.ignored_fields.length > 0 && h("p", h("b", "Ignored: "), backtest.ignored_fields.join(", ")),
    backtest.errors.slice(0, 10).map((error) => h("p.hint", `${place(error)} was skipped: ${error.message}`)),
  );
}

function summary() {
  const counts = [
    ["Alerts", backtest.alert_count],
    ["Keys", backtest.keys],
    ["Records", backtest.records],
    ["Flagged", backtest.flagged],
    backtest.warming_up && ["Warming up", backtest.warming_up],
    backtest.late && ["Late", backtest.late],
    backtest.skipped && ["Skipped", backtest.skipped],
  ];
  return h("dl.facts", facts(counts.filter(Boolean).map(([label, count]) => [label, number(count)])));
}

const alertCard = card(
  "What would have paged you",
  alerts.length < backtest.alert_count && h("p.hint", `These are the ${number(alerts.length)} most surprising.`),
  h("ul.items.long", alerts.length ? alerts.map(listed) : emptyItem("Nothing. No alert opened.")),
);
document.title = `${backtest.file} · ${document.title}`;
fill(
  document.querySelector("main"),
  h(
    "div.stack",
    h("div.row.spread", h("h1", "Backtest of ", backtest.file), summary()),
    warningNotices(backtest.warnings),
    h("div.columns", h("div.first", alertCard), h("div.wide", card(heading, note, area)), h("div.rest", details())),
  ),
);
showKey(0);
