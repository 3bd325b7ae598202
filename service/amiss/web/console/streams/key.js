// One key, live: its charts and its alerts.

import { get } from "../api.js";
import { timeline } from "../charts/timeline.js";
import { card, h, refill } from "../dom.js";
import { counted, keyName, recentMoment, seconds } from "../format.js";
import { latestOnly, repeat } from "../tasks.js";
import { alertItem, episodeOf, lastedFor } from "./alert.js";
import { joined, toCharts } from "./recent.js";

const STATES = { warming_up: "Warming up", normal: "Normal", alerting: "Alerting", silent: "Silent" };
const FIELDS_AT_FIRST = 6;
const ALERTS_SHADED = 100;
const ALERTS_LISTED = 6;

export const stateBadge = (state) => h(`span.badge.${state}`, STATES[state]);

export function liveAlert(alert, options) {
  const episode = episodeOf(alert);
  return alertItem(alert, { when: recentMoment(episode.from), lasted: lastedFor(episode), ...options });
}

export function keyPanel(element, { path, key, notice, signal }) {
  const nextSignal = latestOnly(signal);
  let records = [];
  let latest; // The key's state and alerts.
  let names; // The fields with charts. The list only grows, so that no chart moves while it is watched.
  let charts, chartsLayout;
  const status = h("div.row");
  const area = h("div");
  const alertList = h("ul.items.tiles");
  const more = h("button", { type: "button", hidden: true, onclick: showAllFields });
  const chartCard = card([h("h2.name", keyName(key)), status], area, more);
  const alertCard = card("This key's latest alerts", alertList);

  function showAllFields() {
    names = [...new Set([...names, ...latest.state.fields])];
    draw();
  }

  function draw() {
    const { state, alerts } = latest;
    const blamed = alerts.filter((alert) => alert.fields.length).map((alert) => alert.fields[0].name);
    names ??= [...new Set([...blamed, ...state.fields])].slice(0, FIELDS_AT_FIRST);
    names = [...new Set([...names, ...blamed.slice(0, 1)])];
    const { timed, ...data } = toCharts(records, names, alerts, state.records);
    if (!chartCard.isConnected) element.append(chartCard, alertCard);
    const layout = `${timed} ${names.length}`;
    if (layout !== chartsLayout) charts = timeline(area, { names, timed, signal: nextSignal() });
    chartsLayout = layout;
    charts.show(data);

    const waiting = state.state === "warming_up" ? "The band appears once it has learned enough · " : "";
    const note = `${waiting}${counted(state.records, "record")} · last at ${recentMoment(seconds(state.last_time))}`;
    refill(status, h("span.hint", note), stateBadge(state.state));
    const items = alerts.slice(0, ALERTS_LISTED).map((alert) => liveAlert(alert, { showKey: false }));
    refill(alertList, items);
    alertCard.hidden = !alerts.length;
    more.hidden = names.length >= state.fields.length;
    more.textContent = `Show all ${state.fields.length} fields`;
  }

  repeat(1000, signal, notice, async () => {
    const [state, { alerts }] = await Promise.all([
      get(`${path}/key`, { key }, signal),
      get(`${path}/alerts`, { key, limit: ALERTS_SHADED }, signal),
    ]);
    latest = { state, alerts };
    records = joined(records, state.recent);
    draw();
  });
}
