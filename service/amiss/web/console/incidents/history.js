// An incident's timeline: its events, its alerts as they opened and closed, and its page.

import { h } from "../dom.js";
import { counted, keyName, offsetFrom, recentMoment, seconds } from "../format.js";
import { endingOf } from "../streams/alert.js";

const MOST_IN_A_ROW = 5;
const KINDS = {
  silence: "fell silent",
  limit: " passed a limit",
  forecast: " headed for a limit",
  outlier: " left its peers",
};

/** `alerts` are its worst. `linkTo` gives the attributes of a link to one. */
export function timelineItems(incident, alerts, linkTo) {
  const named = (alert) => [h("a.name", linkTo(alert), keyName(alert.key)), h("span.hint", ` ${alert.stream} `)];
  const opened = (alert) => ({
    time: alert.time,
    mark: `dot.${alert.severity}`,
    kind: "opened",
    content: [named(alert), alert.fields[0]?.name, KINDS[alert.kind]],
  });
  const closed = (alert) => ({
    time: alert.closed_time,
    mark: "dot.over",
    kind: "closed",
    content: [named(alert), endingOf(alert).toLowerCase()],
  });
  const steps = [
    ...incident.events.map(({ time, text }) => ({ time, mark: "event", content: h("b", text) })),
    ...alerts.map(opened),
    ...(incident.paged_time ? [{ time: incident.paged_time, mark: "box.flag", content: h("b", "It paged") }] : []),
    ...alerts.filter((alert) => alert.closed_time).map(closed),
  ].sort((a, b) => seconds(a.time) - seconds(b.time));
  const leftOut = incident.alert_count - alerts.length;
  return [
    ...runsOf(steps).flatMap((run) => [
      ...run.slice(0, MOST_IN_A_ROW).map((step) => item(step, incident)),
      run.length > MOST_IN_A_ROW &&
        note(`and ${run.length - MOST_IN_A_ROW} more ${run[0].kind} by ${recentMoment(seconds(run.at(-1).time))}`),
    ]),
    leftOut > 0 && note(`This leaves out ${counted(leftOut, "lesser alert")}.`),
  ];
}

/** Steps of one kind that follow each other. */
function runsOf(steps) {
  const runs = [];
  for (const step of steps) {
    if (step.kind && step.kind === runs.at(-1)?.[0].kind) runs.at(-1).push(step);
    else runs.push([step]);
  }
  return runs;
}

const note = (text) => h("li.hint", h("span.what", text));

function item({ time, mark, content }, incident) {
  const offset = offsetFrom(seconds(incident.time), seconds(time));
  const clock = recentMoment(seconds(time));
  return h(
    "li",
    h("time.hint", { title: clock }, clock.slice(-8)),
    h(`i.${mark}`),
    h("span.what", content),
    h("span.hint", offset),
  );
}
