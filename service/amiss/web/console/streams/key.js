// One key: its charts over a range of time, its alerts, and above them the alert that was chosen, if one was.

import { find, get } from "../api.js";
import { padded, quantile } from "../charts/ranges.js";
import { chartsOfKey, timeline } from "../charts/timeline.js";
import { card, h, refill } from "../dom.js";
import { counted, isoTime, recentMoment, seconds } from "../format.js";
import { poll } from "../polling.js";
import { latestOnly } from "../tasks.js";
import { unitOf } from "../units.js";
import { blamedFields, liveAlert } from "./alert.js";
import { CHANGES_HINT, changesCard } from "./changes.js";
import { alertCard } from "./detail.js";
import { forecastMenu } from "./forecast.js";
import { keyParts } from "./names.js";
import { peersButton } from "./peers.js";
import { rangePicker, rangeQuery } from "./range.js";
import { between, joined, merged, timesOf, toCharts } from "./recent.js";
import { inStream } from "./context.js";

export const KEY_STATES = { alerting: "Alerting", silent: "Silent", warming_up: "Warming up", normal: "Normal" };
const FIELDS_AT_FIRST = 6;
const ALERTS_SHADED = 100;
const ALERTS_LISTED = 6;
const MOST_EVENTS = 50;
const MOST_SUCCESSORS = 10;
const [STALE_SECONDS, STALE_INTERVALS] = [120, 4];

export const stateBadge = (state) => h(`span.badge.${state}`, KEY_STATES[state]);

/** `key` may be null if there is an `alertId`. `range` gives the range of the moment; `actions` open the forms. */
export function keyPanel({ path, key, alertId, range, links, actions, changed, signal }) {
  const nextSignal = latestOnly(signal);
  let gathered = [];
  let latest = {};
  let allFields = false;
  let charts, chartsLayout, charted;
  const chosen = alertId && alertCard({ path: `${path}/alerts/${encodeURIComponent(alertId)}`, links, changed });
  const picker = rangePicker((query) => links.range({ key, alert: alertId }, query), Boolean(alertId));
  const [title, status, note, area] = [h("h2"), h("div.row"), h("p.muted"), h("div")];
  const alertList = h("ul.items.tiles");
  const more = h("button", { type: "button", onclick: showAllFields });
  const footer = h("div.row", more);
  const changes = changesCard(signal);
  const forecast = forecastMenu(path, () => refresh());
  const peers = peersButton(path, () => refresh());
  const tools = h(
    "div.row",
    peers.element,
    forecast.element,
    changes.button(() => charted[0] < charted[1] && onZoom(charted, true)),
    h("button.small", { type: "button", onclick: () => actions.quiet(key) }, "Quiet this key"),
    h("button.small", { type: "button", onclick: () => actions.tune(key) }, "Tune this key"),
  );
  const chartCard = card([title, status], h("div.row.spread", picker.controls, tools), picker.form, note, area, footer);
  const listCard = card("This key's alerts", alertList);
  listCard.hidden = true;
  const element = h("div.stack", { hidden: true }, chosen?.element, chartCard, changes.element, listCard);

  function showAllFields() {
    allFields = true;
    drawCharts();
  }

  async function load(signal) {
    const wanted = range();
    const readAlert = (id) => find(`${path}/alerts/${encodeURIComponent(id)}`, {}, signal);
    const [stream, alert] = await Promise.all([find(path, {}, signal), alertId && readAlert(alertId)]);
    if (!stream) return;
    key = alert?.key ?? key;
    if (key === null && alertId) return drawAlert({ alert });
    key ??= "";
    let successor = null;
    for (let hops = 0, id = alert?.superseded_by; id && hops < MOST_SUCCESSORS; hops++) {
      const next = await readAlert(id);
      [successor, id] = [next ?? successor, next?.superseded_by];
    }
    // A span ends at the key's latest record, so that it also serves a key that has stopped, or a replay.
    const known = wanted.span && (latest.state ?? (await find(`${path}/key`, { key }, signal)));
    const since = known ? seconds(known.last_time) - wanted.span : wanted.since;
    const bounds = { key, since: isoTime(since), until: isoTime(wanted.until) };
    const [state, listed] = await Promise.all([
      find(`${path}/key`, bounds, signal),
      find(`${path}/alerts`, { ...bounds, limit: ALERTS_SHADED }, signal),
    ]);
    const around = wanted.name === "alert" && alert?.records.length > 0;
    const isLive = !around && ["live", "alert"].includes(wanted.name);
    const recent = state?.recent ?? [];
    if (isLive) gathered = joined(gathered, recent);
    const past = () => between(merged(recent, alert?.records ?? [], gathered), since, wanted.until);
    const records = around ? alert.records : isLive ? gathered : past();
    // Records without times are dated by their arrival, which a whole batch shares, so close up they go by their number.
    const timed = stream.timed || !(around || isLive);
    const [first, last] = timesOf(records).map(isoTime);
    const ofEvents = {
      scope: stream.scope,
      since: first,
      until: wanted.until ? bounds.until : last,
      limit: MOST_EVENTS,
    };
    const { events } = timed && first < ofEvents.until ? await get("v1/events", ofEvents, signal) : { events: [] };
    const looksAhead = timed && wanted.name !== "custom" && !(around && alert.state === "closed");
    const ahead = await forecast.load(stream, state, { looksAhead }, signal);
    const units = (each) => each && inStream(each, stream);
    const alerts = (listed?.alerts ?? []).filter((each) => each.key === key).map(units);
    const charting = { timed, range: wanted.query, times: timesOf(records), alerts: [alert, ...alerts] };
    const beside = await peers.load(stream, state, charting, signal);
    latest = {
      stream,
      state,
      records,
      events,
      ahead,
      beside,
      around,
      timed,
      alerts,
      alert: units(alert),
      range: { ...wanted, since },
    };
    drawAlert({
      alert: latest.alert,
      successor: units(successor),
      lastTime: state?.last_time,
      streamHasStopped: hasStopped(stream, recent),
    });
    draw();
  }

  function drawAlert({ alert, ...about }) {
    element.hidden = false;
    chartCard.hidden = key === null;
    chosen?.show(alert, about);
  }

  function draw() {
    const { state, alerts, records } = latest;
    refill(title, keyParts(key));
    refill(status, state ? [h("span.hint", progress(state)), stateBadge(state.state)] : h("span.badge", "Not found"));
    tools.hidden = !state;
    const absent = "The stream has no key of this name. It may have been deleted, or have expired.";
    note.textContent = state ? "No record of this time is kept." : absent;
    note.hidden = Boolean(state && records.length);
    const item = (each) => liveAlert(each, { showKey: false, action: links.alert(each) });
    refill(alertList, alerts.slice(0, ALERTS_LISTED).map(item));
    listCard.hidden = !alerts.some(({ id }) => id !== alertId);
    drawCharts();
  }

  function drawCharts() {
    const { stream, alert, state, alerts, records, events, around, timed, range } = latest;
    const [first, last] = timesOf(records);
    const isCustom = range.name === "custom";
    charted = [range.since ?? first, range.until ?? last];
    picker.show(range, charted);
    changes.ask(
      isCustom && range.since !== null && range.until !== null
        ? { scope: stream.scope, since: range.since, until: range.until }
        : null,
    );
    area.hidden = footer.hidden = !records.length;
    if (!records.length) return;

    const all = state?.fields ?? Object.keys(records[0].values);
    const lead = alert || alerts.find(({ kind }) => kind !== "silence");
    const blamed = (lead ? blamedFields(lead) : []).map(({ name }) => name).filter((name) => all.includes(name));
    const ordered = [...new Set([...blamed, ...all])];
    const names = allFields ? ordered : ordered.slice(0, Math.max(FIELDS_AT_FIRST, blamed.length));
    const rates = state?.rates ?? Object.fromEntries(lead.fields.map(({ name, rate }) => [name, rate]));
    const fields = names.map((name) => ({ name, rate: rates[name], unit: unitOf(stream, key, name) }));
    const shaded = alert ? [alert, ...alerts.filter(({ id }) => id !== alert.id)] : alerts;
    const data = toCharts(records, { fields, alerts: shaded, timed, count: around ? 0 : state?.records });
    names.forEach((name, at) => Object.assign(data.series[at], latest.ahead(name), latest.beside(name)));
    const layout = JSON.stringify([timed, names, range.query, range.records]);
    const isNew = layout !== chartsLayout;
    const options = { charts: chartsOfKey(names), timed, hint: timed ? CHANGES_HINT : undefined, onZoom };
    if (isNew) charts = timeline(area, { ...options, signal: nextSignal() });
    chartsLayout = layout;
    const focus = around && alert.state === "closed" && !range.records ? data.episodes[0]?.from : null;
    const marked = events.map(({ time, text }) => ({ x: seconds(time), text })).reverse();
    charts.show({ ...data, events: marked, focus: focus ?? null, span: isCustom ? charted : [] });
    if (isCustom) charts.zoom(padded(charted, 0.004));
    else if (isNew && range.records && !timed) charts.zoom(range.records);
    more.hidden = names.length >= all.length;
    more.textContent = `Show all ${all.length} fields`;
  }

  function onZoom(zoom, timed = latest.timed) {
    const byNumber = () => ({ records: `${Math.max(Math.floor(zoom[0]), 0)}-${Math.ceil(zoom[1])}` });
    const chosen = zoom && (timed ? rangeQuery(zoom) : byNumber());
    location.hash = links.range({ key, alert: alertId }, { ...range().unzoomed, ...chosen });
  }

  const { promise: drawn, resolve } = Promise.withResolvers();
  const refresh = poll(1000, signal, (signal) => load(signal).then(resolve));
  return { element, drawn, refresh };
}

/** The service tells of a key that its stream has gone on without. This is for when no key is sending. */
function hasStopped(stream, recent) {
  const times = recent
    .filter(({ until }) => !until)
    .slice(-30)
    .map(({ time }) => seconds(time));
  const interval = quantile(
    times.slice(1).map((time, at) => time - times[at]),
    0.9,
  );
  return Date.now() / 1000 - seconds(stream.last_arrival) > Math.max(STALE_SECONDS, STALE_INTERVALS * interval);
}

function progress({ state, records, last_time: lastTime }) {
  const waiting = state === "warming_up" ? "The band appears once it has learned enough · " : "";
  return `${waiting}${counted(records, "record")} · last at ${recentMoment(seconds(lastTime))}`;
}
