// One alert in full: what is wrong now, what opened it, and what a person says of it.

import { pageOf } from "../api.js";
import { card, h, refill } from "../dom.js";
import { recentMoment, seconds } from "../format.js";
import {
  blamedFields,
  currentFields,
  endingBadge,
  episodeOf,
  explanation,
  isAmiss,
  lastedFor,
  liveAlert,
  severityBadge,
  silenceText,
  staleSince,
} from "./alert.js";
import { isBeyondKey, keyParts } from "./names.js";
import { verdictButtons } from "./verdicts.js";

/** `path` is the alert's. */
export function alertCard({ path, links, changed }) {
  const heading = h("div.row.spread");
  const body = h("div.stack");
  const verdicts = verdictButtons({ path, changed });

  /** `lastTime` is that of its key's latest record. `successor` is the last of the alerts that took over from it. */
  function show(alert, { lastTime, streamHasStopped, successor }) {
    verdicts.show({ question: alert && alert.kind !== "silence" && "What was it?", verdict: alert?.verdict });
    if (!alert) {
      refill(heading, h("h2", "Alert"));
      return refill(body, h("p.notice", "This alert is no longer kept, or its link is wrong."));
    }
    const [metric, series] = keyParts(alert.key);
    const title = h("h2", alert.key ? ["Alert on ", metric] : "Alert");
    refill(heading, h("div.row", title, severityBadge(alert), endingBadge(alert)), related(alert, links));
    const added = Object.entries(alert.labels).filter((label) => isBeyondKey(alert.key, label));
    const labels = added.map((label) => h("li", label.join("=")));
    const isOpen = alert.state === "open";
    refill(
      body,
      series,
      successor && continuation(successor, links),
      h("div.moments", isOpen && present(alert, lastTime, streamHasStopped), opening(alert), !isOpen && ending(alert)),
      labels.length > 0 && h("ul.labels", { "aria-label": "Labels" }, labels),
    );
  }

  return { element: card(heading, body, verdicts.element), show };
}

const part = (title, time, ...content) =>
  h("div", h("h3", title, " ", time && h("span.hint", recentMoment(seconds(time)))), content);

function opening(alert) {
  const blamed = blamedFields(alert);
  const fields = blamed.map((field) => explanation(field, "was", { withShare: blamed.length > 1 }));
  return part("Opened", alert.time, fields);
}

function continuation(successor, links) {
  const isOpen = successor.state === "open";
  return [
    h(
      "p.notice",
      { class: isOpen && "error" },
      `This alert was superseded, and ${isOpen ? "the anomaly goes on" : "went on as this one"}:`,
    ),
    h("ul.items.tiles", liveAlert(successor, { action: links.alert(successor) })),
  ];
}

function present(alert, lastTime, streamHasStopped) {
  if (alert.kind === "silence") return part("Now", null, h("p", silenceText(alert)));
  const fields = currentFields(alert);
  if (staleSince(alert) || streamHasStopped) {
    const words = h(
      "p",
      h("b.surprise", `Not heard from since ${recentMoment(seconds(lastTime))}.`),
      " In its last record:",
    );
    return part(
      "Now",
      null,
      words,
      fields.map((field) => explanation(field, "was", { surprising: isAmiss(field) })),
    );
  }
  const note = fields.length ? "Back in range. The alert closes if it stays so." : "The latest record was not judged.";
  const explanations = fields.map((field) => explanation(field, "is"));
  return part("Now", lastTime, explanations, !fields.some(isAmiss) && h("p.hint", note));
}

const ENDINGS = {
  recovered: "The anomaly ended.",
  adapted: "The change lasted so long that it became the new normal.",
  superseded: "It got worse, or another field failed, and a new alert took over.",
  forgotten: "Its key ended, expired or was deleted, so it is not known to have recovered.",
  reconfigured: "The settings that it depended on were changed.",
  no_peers: "Too few of its peers are left to compare it with, so it is not known to have recovered.",
  noise: "It was marked as noise.",
  normal: "Its level was accepted as the new normal.",
};

function ending(alert) {
  const story = alert.kind === "silence" && `${silenceText(alert)} `;
  return part(
    "Closed",
    alert.closed_time,
    h("p", story, `It lasted ${lastedFor(episodeOf(alert))}. `, ENDINGS[alert.reason]),
  );
}

function related({ key, incident, supersedes, superseded_by: successor }, links) {
  const link = ({ href }, text) => h("a", { href, "data-id": text }, text);
  return h(
    "div.row",
    supersedes && link(links.alert({ key, id: supersedes }), "The alert before"),
    successor && link(links.alert({ key, id: successor }), "The alert that took over"),
    link({ href: pageOf("incidents", incident) }, "Its incident"),
  );
}
