// Whether a version's recent traffic is still like its training records.

import { card, facts, h, table } from "../dom.js";
import { number } from "../format.js";

const MOST_FIELDS_LISTED = 8;
const STATES = { unknown: ["", "Unknown"], steady: [".normal", "Steady"], drifting: [".warning", "Drifting"] };
const MEANINGS = {
  unknown: "Too few records were scored in the last day to tell. Files that are dropped on this page do not count.",
  steady: "Recent records are like those that it was trained on.",
  drifting: "Recent records are unlike those that it was trained on. If they are normal now, train it again on them.",
};

const percent = (share) => `${number(100 * share, 2)}%`;

/** `drift` is the service's report. */
export function driftCard({ state, records, flag_rate: flagged, false_alarm_rate: expected, fields, segments }) {
  const [style, label] = STATES[state];
  const figures = [
    ["Recent records", number(records)],
    ["Flagged", percent(flagged)],
    ["Expected", percent(expected)],
  ];
  // A full bar is one standard deviation, or else the largest shift.
  const max = Math.max(1, fields[0]?.shift ?? 0);
  const fieldRows = fields
    .slice(0, MOST_FIELDS_LISTED)
    .map(({ name, shift, drifting }) => [
      [h("span.name", name), " ", drifting && h("span.badge.warning", "Changed")],
      shift.toFixed(2),
      h("progress", { value: shift, max, "aria-label": `Shift of ${name}` }),
    ]);
  const segmentRows = segments.map((each) => [each.key ?? "Pooled", number(each.records), percent(each.flag_rate)]);
  return card(
    [h("h2", "Drift"), h(`span.badge${style}`, label)],
    h("p.muted", MEANINGS[state]),
    records > 0 && h("dl.facts", facts(figures)),
    fieldRows.length > 0 && table(["Field", "#Shift, in deviations", ""], fieldRows),
    segmentRows.length > 0 && table(["Segment that changed", "#Records", "#Flagged"], segmentRows),
  );
}
