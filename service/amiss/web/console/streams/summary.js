// What stands at the top of a stream's page: its counts, and whatever keeps it from alerting.

import { pageOf } from "../api.js";
import { h, warningNotices } from "../dom.js";
import { duration, number, recentMoment } from "../format.js";
import { quietTimesOf } from "./quiet.js";
import { pauseOf, SECONDS_OF_A_LONG_PAUSE } from "./context.js";

const MOST_QUIET_TIMES_SHOWN = 3;

export function countsOf(stream) {
  const share = stream.records ? ` (${number((100 * stream.flagged) / stream.records, 2)}%)` : "";
  return [
    ["Open alerts", h("span", { class: stream.open_alerts > 0 && "surprise" }, number(stream.open_alerts))],
    ["Keys", number(stream.keys)],
    ["Records", number(stream.records)],
    ["Flagged", number(stream.flagged) + share],
    stream.late > 0 && ["Late", number(stream.late)],
    stream.skipped > 0 && ["Skipped", h("span", { title: stream.last_error }, number(stream.skipped))],
    stream.model && ["Model", h("a", { href: pageOf("models", stream.model) }, stream.model)],
    !stream.learn && ["Learning", "Frozen"],
    stream.last_arrival && ["Last record", `${duration(pauseOf(stream))} ago`],
  ];
}

export function noticesOf(stream) {
  const now = Date.now() / 1000;
  const quiet = quietTimesOf(stream).filter(({ start, end }) => start <= now && now < end);
  const which = (match) => (match === "*" ? "" : ` that matches ${match}`);
  const quietText = ({ match, end }) => `Quiet until ${recentMoment(end)}: no key${which(match)} will alert.`;
  const total = quiet.length > MOST_QUIET_TIMES_SHOWN && `${number(quiet.length)} quiet times are in force.`;
  const pause = pauseOf(stream) > SECONDS_OF_A_LONG_PAUSE && `No record has arrived for ${duration(pauseOf(stream))}.`;
  const shown = quiet.slice(0, MOST_QUIET_TIMES_SHOWN).map(quietText);
  return warningNotices([pause, ...shown, total, ...stream.warnings].filter(Boolean));
}
