// The page that `amiss backtest --report` writes.

import { chartsOfKey, timeline } from "./charts/timeline.js";
import { choice } from "./controls.js";
import { card, emptyItem, facts, fill, h, warningNotices } from "./dom.js";
import { counted, keyName, moment, number } from "./format.js";
import { alertItem, episodeOf, lastedFor, limitOf } from "./streams/alert.js";
import { latestOnly } from "./tasks.js";

const RECORDS_BESIDE_AN_ALERT = 30;

const backtest = JSON.parse(document.getElementById("backtest").textContent);
const { timed, alerts, charts } = backtest;
const title = h("h2.name");
const keyChoice = choice(
  "Key",
  charts.map((chart) => chart.key),
  (position) => show(charts[position]),
);
const wholeFile = h("button.small", { type: "button" }, "Show the whole file");
const heading = h("div.row.spread", title, h("div.row", wholeFile, charts.length > 1 && keyChoice));
const note = h("p.hint");
const area = h("div");
const nextSignal = latestOnly();

// Without times the charts count records, and do so from 1, as people do.
const countedFromOne = (line) => (timed ? line : { ...line, x: line.x.map((index) => index + 1) });

/** Where an alert lies on the charts. */
const placeOf = (alert) =>
  timed ? episodeOf(alert) : { from: alert.index + 1, to: alert.closed_index && alert.closed_index + 1 };

/** A key's charts, or an alert's close-up. */
function show(chart) {
  const position = charts.findIndex(({ key }) => key === chart.key);
  const isCloseUp = chart !== charts[position];
  const shown = timeline(area, { charts: chartsOfKey(chart.names), timed, utc: true, signal: nextSignal() });
  const own = alerts.filter((alert) => alert.key === chart.key);
  const limited = own.flatMap(({ fields }) => fields).filter((field) => limitOf(field) != null);
  const limitsOf = (name) => Object.assign({}, ...limited.filter((field) => field.name === name));
  const fields = chart.fields.map((line, at) => ({ ...line, limits: limitsOf(chart.names[at]) }));
  shown.show({ series: [...fields, chart.score].map(countedFromOne), episodes: own.map(placeOf) });
  title.textContent = keyName(chart.key);
  keyChoice.control.selectedIndex = position;
  wholeFile.hidden = !isCloseUp || position < 0;
  wholeFile.onclick = () => show(charts[position]);
  note.textContent = [
    timed ? "Times are in UTC." : "Records are numbered from 1.",
    isCloseUp && "These are the records around the alert.",
    chart.score.x.length < chart.records && `The ${number(chart.records)} records are thinned to their highs and lows.`,
    chart.names.length < backtest.fields.length &&
      `The charts show ${chart.names.length} of ${backtest.fields.length} fields.`,
    charts.length < backtest.keys &&
      `Of ${number(backtest.keys)} keys, the ${charts.length} with most alerts are charted from start to end.`,
  ]
    .filter(Boolean)
    .join(" ");
  return shown;
}

/** An alert has a close-up unless its key's charts hold every record. */
function showAlert(alert, item) {
  const chart = alert.close_up ?? charts.find(({ key }) => key === alert.key);
  const place = placeOf(alert);
  show(chart).zoom(alert.close_up ? null : rangeAround(place, countedFromOne(chart.score).x), place.from);
  for (const other of alertCard.querySelectorAll("[aria-current]")) other.ariaCurrent = null;
  item.ariaCurrent = "true";
  heading.scrollIntoView({ block: "nearest" });
}

function rangeAround({ from, to }, xs) {
  const first = xs.findLastIndex((x) => x < from) + 1;
  const last = xs.findLastIndex((x) => x <= (to ?? Infinity));
  const margin = Math.max(RECORDS_BESIDE_AN_ALERT, (last - first) >> 2);
  return [xs[Math.max(first - margin, 0)], xs[Math.min(last + margin, xs.length - 1)]];
}

function listed(alert) {
  const { from, to } = placeOf(alert);
  return alertItem(alert, {
    when: timed ? moment(from, true) : `Record ${number(from)}`,
    lasted: timed ? lastedFor({ from, to }) : to !== null && counted(to - from, "record"),
    action: { type: "button", onclick: (event) => showAlert(alert, event.currentTarget) },
    showKey: alert.key !== "",
  });
}

function details() {
  const place = ({ index, field }) => `Record ${number(index + 1)}${field === null ? "" : `, ${field}`}`;
  return card(
    "How the records were read",
    backtest.chosen?.map((sentence) => h("p", sentence)),
    h("p", h("b", "Learned: "), backtest.fields.join(", ")),
    backtest.ignored_fields.length > 0 && h("p", h("b", "Ignored: "), backtest.ignored_fields.join(", ")),
    backtest.errors.slice(0, 10).map((error) => h("p.hint", `${place(error)} was skipped: ${error.message}`)),
  );
}

function summary() {
  const counts = [
    ["Pages", backtest.pages],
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

const paging = new Set(backtest.incidents.filter(({ page }) => page).map(({ id }) => id));
const [paged, unpaged] = [true, false].map((pages) => alerts.filter((alert) => paging.has(alert.incident) === pages));
const alertCard = card(
  "What would have paged you",
  alerts.length < backtest.alert_count && h("p.hint", `These are the ${number(alerts.length)} most surprising.`),
  h(
    "ul.items.long",
    paged.length ? paged.map(listed) : emptyItem(alerts.length ? "None of them." : "Nothing. No alert opened."),
  ),
  unpaged.length > 0 && [h("h3", "Alerts that would not have"), h("ul.items.long", unpaged.map(listed))],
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
show(charts[0]);
