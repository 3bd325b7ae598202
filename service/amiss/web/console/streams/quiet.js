// The form for quiet times, in which records neither teach nor alert.

import { h } from "../dom.js";
import { fromInputTime, moment, seconds, toInputTime } from "../format.js";
import { editStream, isSame } from "./editor.js";
import { control, countMatches, describeAsTyped, grid, Invalid, KINDS, matchesText, parts } from "./inputs.js";

const DAY = 86400;
const LENGTHS = { "30 min": 1800, "1 h": 3600, "4 h": 14400, "1 day": DAY };
const PERIODS = { daily: { days: 1 }, weekly: { days: 7 }, monthly: { months: 1 }, yearly: { months: 12 } };

/** A stream's quiet times, each as it was `given` and in Unix seconds. One that repeats is the first that is not over. */
export const quietTimesOf = ({ quiet, timezone }) =>
  quiet.map((given) => {
    const first = [given.start, given.end].map((time) => edgeOf(time, timezone));
    const [start, end] = given.repeat ? comingOf(first, PERIODS[given.repeat], timezone) : first;
    return { given, start, end, match: given.match ?? "*" };
  });

const asUtc = (text) => seconds(`${text.trim().replace(" ", "T")}${text.includes(":") ? "Z" : ""}`);

/** What a zone's clocks show at a time, as the Unix seconds at which UTC shows the same; and back. */
const toClocks = (time, timeZone) => asUtc(new Date(time * 1000).toLocaleString("sv-SE", { timeZone }));
function fromClocks(clocks, timeZone) {
  const offsetAt = (time) => toClocks(time, timeZone) - time;
  return clocks - offsetAt(clocks - offsetAt(clocks));
}

/** A time is Unix seconds or milliseconds, or ISO 8601. Without an offset, it is by the stream's clocks. */
function edgeOf(time, timeZone) {
  if (typeof time === "number") return time < 1e11 ? time : time / 1000;
  return /\d:\d.*[z+-]/i.test(time) ? seconds(time) : fromClocks(asUtc(time), timeZone);
}

function comingOf(first, { days = 0, months = 0 }, timeZone) {
  const [start, end] = first.map((time) => toClocks(time, timeZone));
  const now = Date.now() / 1000;
  const longestPeriod = (days + 31 * months) * DAY;
  for (let count = Math.max(0, Math.floor((now - first[1]) / longestPeriod) - 1); ; count++) {
    const shift = monthsAfter(start, count * months) - start + count * days * DAY;
    const edges = [start, end].map((clocks) => fromClocks(clocks + shift, timeZone));
    if (!(edges[1] <= now)) return edges;
  }
}

/** A month that lacks the day has its last instead. */
function monthsAfter(time, months) {
  const date = new Date(time * 1000);
  const day = date.getUTCDate();
  date.setUTCMonth(date.getUTCMonth() + months);
  if (date.getUTCDate() !== day) date.setUTCDate(0);
  return date / 1000;
}

/** The patterns that were typed, each with its counts. Keys may hold commas, so the whole text is tried first. */
async function patternsIn(text, path, signal) {
  const count = async (match) => ({ match, ...(await countMatches(path, match, signal)) });
  const whole = await count(text);
  if (whole.matched || !text.includes(",")) return [whole];
  const listed = await Promise.all(parts(text, text.includes(", ") ? ", " : ",").map(count));
  return listed.some(({ matched }) => matched) ? listed : [whole];
}

/** With a `key`, the new quiet time is for that one. */
export function editQuietTimes({ key, ...context }) {
  const { path, signal } = context;
  return editStream(context, "Quiet time", "Add", (stream, save) => {
    const now = Date.now() / 1000;
    const match = control("match", ["Keys that match", KINDS.text], key || "*");
    const start = control("start", ["From", KINDS.time], toInputTime(now));
    const end = control("end", ["To", KINDS.time], toInputTime(now + LENGTHS["1 h"]));
    const periods = KINDS.choice([["", "Never"], ...Object.keys(PERIODS)]);
    const repeat = control("repeat", ["Repeats", periods, `By the clocks of ${stream.timezone}.`]);
    const lengths = Object.entries(LENGTHS).map(([label, length]) => {
      const onclick = () => (end.input.value = toInputTime((seconds(start.input.value) || now) + length));
      return h("button.small", { type: "button", onclick }, label);
    });

    async function describe(text, signal) {
      const patterns = await patternsIn(text, path, signal);
      return patterns.map((each) => (patterns.length > 1 ? `${each.match}: ` : "") + matchesText(each)).join(" ");
    }
    describeAsTyped(match, describe, signal);

    function item({ given, match, start, end }) {
      const remove = () => save((latest) => ({ quiet: latest.quiet.filter((each) => !isSame(each, given)) }));
      const [from, to] = [start, end].map((time) => moment(time).slice(0, 16));
      const times = h("span.hint", `${from} to ${to}`, given.repeat && ` · ${given.repeat}`, end < now && " · over");
      const button = h("button.small", { type: "button", onclick: remove }, "Remove");
      return h("li.row.spread", h("span.name", h("b", match), " ", times), button);
    }

    async function changes(latest, cautions) {
      const empty = [match, start, end].find((each) => !each.value());
      if (empty) throw new Invalid(empty, `“${empty.label}” must be filled in.`);
      const when = { start: fromInputTime(start.value()), end: fromInputTime(end.value()) };
      if (repeat.value()) when.repeat = repeat.value();
      const patterns = await patternsIn(match.value(), path, signal);
      for (const { match, matched, keys } of patterns) {
        if (keys && !matched) cautions.push(`No key matches “${match}” yet.`);
      }
      const added = patterns.map(({ match }) => ({ ...when, match }));
      return { quiet: [...latest.quiet, ...added.filter((one) => !latest.quiet.some((other) => isSame(one, other)))] };
    }

    const planned = quietTimesOf(stream);
    const content = [
      h("p.muted", "For maintenance and holidays. Records of that time are scored, but they neither teach nor alert."),
      match.element,
      h("p.hint", "* stands for any text. Put commas between several keys."),
      grid([start, end, repeat]),
      h("div.row", lengths, h("span.hint", `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`)),
      planned.length > 0 && h("fieldset", h("legend", "Already set"), h("ul.stack", planned.map(item))),
    ];
    const controlAt = (_setting, _index, part) => [match, start, end, repeat].find(({ name }) => name === part);
    return { content, changes, controlAt };
  });
}
