// An incident in a few words.

import { pageOf } from "../api.js";
import { h } from "../dom.js";
import { counted, duration, number, recentMoment, seconds } from "../format.js";

const MOST_STREAMS_NAMED = 3;

export const pageBadge = ({ page, state }) =>
  page
    ? h("span.badge.critical", { class: state === "open" && "solid" }, state === "open" ? "Paging" : "Paged")
    : h("span.badge", "No page");

export const alertCount = ({ alert_count: count, open_count: open }) =>
  open && open < count ? `${number(open)} of ${counted(count, "alert")} open` : counted(count, "alert");

export function timing({ state, time, closed_time: closed }) {
  const began = recentMoment(seconds(time));
  if (state === "open") return `since ${began}`;
  return closed && closed !== time ? `${began}, closed after ${duration(seconds(closed) - seconds(time))}` : began;
}

/** `current` is the id of the one that is on show. */
export function incidentRow(incident, current) {
  const { id, title, streams, scope, verdict } = incident;
  const where = streams.length > MOST_STREAMS_NAMED ? counted(streams.length, "stream") : streams.join(", ");
  const detail = [
    `${alertCount(incident)} in ${where}`,
    scope !== "default" && `scope ${scope}`,
    verdict && `marked ${verdict}`,
  ];
  return h(
    `li.incident.${incident.severity}`,
    { class: incident.page && incident.state },
    h(
      "a.item",
      { href: pageOf("incidents", id), "data-id": id, "aria-current": id === current && "true" },
      h("span.row.spread", pageBadge(incident), h("span.hint", timing(incident))),
      h("b.name", title),
      h("span.hint", detail.filter(Boolean).join(" · ")),
    ),
  );
}
