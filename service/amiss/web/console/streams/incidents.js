// One stream's part in its incidents, each with its worst alerts.

import { get, pageOf } from "../api.js";
import { h } from "../dom.js";
import { counted, number, recentMoment, seconds } from "../format.js";
import { alertCount, pageBadge } from "../incidents/summary.js";
import { liveAlert } from "./alert.js";
import { labelLine, sharedLabels } from "./names.js";
import { inStream } from "./context.js";

const INCIDENTS_A_PAGE = 4;
const ALERTS_LISTED = 3;

/** A page of them. The `alerts` of each are those to list: while it is open, the worst that are still open. */
export async function readIncidents(path, stream, state, cursor, signal) {
  const page = await get(`${path}/incidents`, { state, cursor, limit: INCIDENTS_A_PAGE }, signal);
  for (const incident of page.incidents) {
    let alerts = incident.alerts.filter((alert) => alert.state === state);
    if (!alerts.length) ({ alerts } = await get(`${path}/alerts`, { incident: incident.id, state }, signal));
    incident.alerts = alerts.slice(0, ALERTS_LISTED).map((alert) => inStream({ ...alert, stream: null }, stream));
  }
  return page;
}

/** The labels that their series share are told once, so that each alert shows what sets it apart. */
export function listedAlerts(alerts, linkTo) {
  const shared = sharedLabels(alerts.map(({ key }) => key));
  const items = alerts.map((alert) => liveAlert(alert, { action: linkTo(alert), shared }));
  return { items, shared: shared.length > 0 && labelLine(["All below have", ...shared]) };
}

export function incidentItem(incident, links) {
  const { id, alerts, alert_count: count, streams } = incident;
  const link = { href: pageOf("incidents", id), "data-id": `incident ${id}` };
  const heading = [
    pageBadge(incident),
    h("b", alertCount(incident)),
    h("span.hint", recentMoment(seconds(incident.time))),
  ];
  const { items, shared } = listedAlerts(alerts, links.alert);
  const more =
    streams.length > 1
      ? `Also in ${counted(streams.length - 1, "other stream")}`
      : count > alerts.length && `See all ${number(count)}`;
  return h(
    `li.incident.${incident.severity}`,
    { class: incident.state },
    h("a.item.row.heading", link, heading),
    shared,
    h("ul.items", items),
    more && h("a.item.more", { href: link.href }, more),
  );
}
