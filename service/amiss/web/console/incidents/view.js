// One incident: what is wrong now, where to look, how it went, and one verdict on it all.

import { find, get, pageOf, pathOf } from "../api.js";
import { card, h, refill } from "../dom.js";
import { counted, duration, number, seconds } from "../format.js";
import { poll } from "../polling.js";
import { severityBadge } from "../streams/alert.js";
import { listedAlerts } from "../streams/incidents.js";
import { pagedList } from "../streams/paged.js";
import { inStream, readStreams } from "../streams/context.js";
import { verdictButtons } from "../streams/verdicts.js";
import { timelineItems } from "./history.js";
import { alertCount, pageBadge, timing } from "./summary.js";
import { suspectCharts } from "./suspects.js";

const ALERTS_A_PAGE = 12;
const ALERTS_IN_THE_TIMELINE = 30;
const MOST_STREAMS_NAMED = 8;

const linkTo = ({ stream, key, id }) => ({ href: pageOf("streams", stream, { key, alert: id }) });

/** `query` gives the address's. `changed` is called after a verdict. */
export function incidentView({ id, query, changed, signal }) {
  const path = pathOf("incidents", id);
  const [badges, body, steps, count, labels] = [
    h("div.row.spread"),
    h("div.stack"),
    h("ol.steps"),
    h("span.hint"),
    h("div.row"),
  ];
  const gone = h("p.notice", { hidden: true }, "This incident is no longer kept, or its link is wrong.");
  const suspects = suspectCharts({ id, query, signal });
  const verdicts = verdictButtons({ path, changed: () => [refresh(), changed()] });
  const list = pagedList({
    classes: "items tiles",
    refresh: () => refresh(),
    empty: () => "Its alerts are no longer kept.",
    async read(cursor, signal) {
      const { alerts, next } = await readAlerts({ cursor, limit: ALERTS_A_PAGE }, signal);
      const { items, shared } = listedAlerts(alerts, linkTo);
      refill(labels, shared);
      return { items, next };
    },
  });
  const content = h(
    "div.stack",
    { hidden: true },
    card(badges, body),
    suspects.elements,
    h("div.pair", card("Timeline", steps), card("Verdict", verdicts.element)),
    card([h("h2", "Alerts"), count], labels, list.elements),
  );

  async function readAlerts(wanted, signal) {
    const { alerts, next } = await get(`${path}/alerts`, wanted, signal);
    const streams = await readStreams(alerts, signal);
    return { alerts: alerts.map((alert) => inStream(alert, streams.get(alert.stream))), next };
  }

  async function load(signal) {
    const incident = await find(path, {}, signal);
    [gone.hidden, content.hidden] = [Boolean(incident), !incident];
    if (!incident) return;
    refill(
      badges,
      h("div.row", pageBadge(incident), severityBadge(incident), h("span.hint", timing(incident))),
      runbook(incident),
    );
    const { critical_count: critical, alert_count: all } = incident;
    count.textContent = `${alertCount(incident)}${critical ? `, ${number(critical)} critical` : ""}`;
    verdicts.show({
      question: all > 1 ? `One answer for all ${counted(all, "alert")}` : "What was it?",
      verdict: incident.verdict,
    });
    const drawn = Promise.all([suspects.load(incident, signal), list.load(signal)]);
    const listed = readAlerts({ limit: ALERTS_IN_THE_TIMELINE }, signal).then(async ({ alerts }) => {
      refill(body, account(incident, await successorOf(incident, alerts, signal)));
      refill(steps, timelineItems(incident, alerts, linkTo));
    });
    await Promise.all([drawn, listed]);
  }

  const refresh = poll(2000, signal, load);
  return { element: h("div.stack", gone, content), refresh };
}

/** The id of the incident in which a closed one goes on, if one of its alerts was superseded there. */
async function successorOf(incident, alerts, signal) {
  const ids = new Set(alerts.map(({ id }) => id));
  const last =
    incident.state === "closed" && alerts.find((alert) => alert.superseded_by && !ids.has(alert.superseded_by));
  const next = last && (await find(`${pathOf("streams", last.stream)}/alerts/${last.superseded_by}`, {}, signal));
  return next && next.incident !== incident.id && next.incident;
}

function account(incident, successor) {
  const { title, why, streams, events, suspects, time } = incident;
  const named = (name, at) => [at > 0 && ", ", h("a", { href: pageOf("streams", name), "data-id": name }, name)];
  const unnamed = streams.length - MOST_STREAMS_NAMED;
  const before = events.findLast((event) => seconds(event.time) <= seconds(time));
  const notes = Object.entries(suspects[0]?.annotations ?? {}).filter(([name]) => name !== "runbook_url");
  return [
    successor &&
      h(
        "p.notice",
        "This is not over. ",
        h("a", { href: pageOf("incidents", successor) }, "It goes on as a newer incident."),
      ),
    h("h2.headline", title),
    before &&
      h(
        "p.cause",
        h("i.event"),
        h("span", h("b", before.text), `, ${duration(seconds(time) - seconds(before.time))} before it began`),
      ),
    h(
      "p.muted",
      `${alertCount(incident)} in `,
      streams.slice(0, MOST_STREAMS_NAMED).map(named),
      unnamed > 0 && ` and ${number(unnamed)} more`,
      `. ${why}`,
    ),
    notes.map(([name, text]) => h("p.muted", `${name}: `, isWebAddress(text) ? outward(text, text) : text)),
  ];
}

// An annotation is anybody's text, so it becomes a link only if that cannot run a script.
const isWebAddress = (text) => /^https?:\/\//i.test(text);
const outward = (href, text, more) => h("a", { href, target: "_blank", rel: "noreferrer", ...more }, text);

function runbook({ suspects }) {
  const address = suspects.map(({ annotations }) => annotations.runbook_url).find(Boolean);
  if (!address) return null;
  return isWebAddress(address)
    ? outward(address, "Runbook", { class: "button primary" })
    : h("span.hint", `Runbook: ${address}`);
}
