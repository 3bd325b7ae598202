// The service words its messages for programs. These pages have a file, its rows and columns, and some controls.

import { number } from "./format.js";
import { attempt } from "./tasks.js";

/** People count a file's rows from 1, below its header. The API counts records from 0. */
export const rowNumber = (index) => number(index + 1);

const QUOTED = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)/g;
const SET_ASIDE = /\0(\d+)\0/g;

const PHRASES = [
  [/\brecord (\d+(?:,\d{3})*)/g, (_, index) => `row ${rowNumber(Number(index.replaceAll(",", "")))}`],
  [/^(?:fields|only) names (\S+), which no record has/, "the file has no column $1"],
  [/; the records have/, "; its columns are"],
  [/\bthe (?:request|(?:decompressed )?body)\b/g, "the file"],
  [/\bsend fewer(?: records)?(?: at a time)?/g, "use a smaller file"],
  [/\bsend (?:more|at least one)/g, "use a file with more rows"],
  [/\bsend the request again/g, "try again"],
  [/\bsay so with the header Content-Encoding: gzip/, "unpack it first"],
  [/^records cannot be read from .*/, "a model learns from a table, and this is a picture"],
  [/\bsend a whole/g, "choose a whole"],
  [/\bdrop it with `exclude`/g, "untick it and train again"],
  [/`exclude`|\bexclude\b/g, "untick"],
  [/\bset the option decimal to/g, "set “Decimal mark” to"],
  [/\bwith the option sheet/g, "under “Sheet”"],
  [/`robust` false/g, "“Anomalies in the file” set to “Learn them”"],
  [/\buse `robust`/g, "set “Anomalies in the file” to “Set them aside”"],
  [/\bName it in `by`/g, "Choose it under “A model for each”"],
  [/`false_alarm_rate`/g, "the false-alarm rate"],
  [/`(fields|components|auto|normal|gamma|lognormal|mixture|skewed)`/g, "$1"],
  [/^(clusters|components|sample): more than/, "the number asked for is above"],
  [/\bclusters=([\d,]+)/g, "$1 clusters"],
  [/ \(AMISS_\w+\)/g, ""],
];
// Advice that only a program can follow.
const FOR_PROGRAMS =
  /[`{=]|\b(?:send|options?|Content-\w+|Prefer|Authorization|partial|GET|POST|PATCH)\b|\b[a-z]+_[a-z]/;

/** A message gives a cause, and then ways out. Names and values that it quotes are the user's own, and stay. */
export function reworded(message) {
  const quoted = [];
  let text = message.replace(QUOTED, (own) => `\0${quoted.push(own) - 1}\0`);
  for (const [phrase, words] of PHRASES) text = text.replace(phrase, words);
  const sentences = text
    .replace(/\.$/, "")
    .split(/\. (?=[A-Z])/)
    .map(withoutAdviceForPrograms);
  return `${sentences.join(". ")}.`
    .replace(/^./, (first) => first.toUpperCase())
    .replace(SET_ASIDE, (_, at) => quoted[at]);
}

function withoutAdviceForPrograms(sentence) {
  const [cause, ...clauses] = sentence.split("; ");
  const waysOut = clauses.map((clause) => clause.split(", or ").filter((way) => !FOR_PROGRAMS.test(way)));
  return [cause, ...waysOut.map((ways) => ways.join(", or ")).filter(Boolean)].join("; ");
}

/** Only the service's refusals have a status. */
export const messageOf = (error) => (error.status ? reworded(error.message) : error.message);

/** As `attempt`, with refusals reworded. */
export function attemptPlainly(notice, work) {
  return attempt(notice, async () => {
    try {
      await work();
    } catch (error) {
      throw error.status ? new Error(messageOf(error)) : error;
    }
  });
}

/** The first of a reply's `errors`, by its row and column. */
export function firstFault([{ index, field, message }]) {
  return `Row ${rowNumber(index)}${field === null ? "" : `, column ${field}`}. ${reworded(message)}`;
}
