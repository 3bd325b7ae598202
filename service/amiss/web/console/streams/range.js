// Which stretch of time the charts show. It is part of the address, so that a link keeps it.

import { h, refill } from "../dom.js";
import { fromInputTime, isoTime, seconds, toInputTime } from "../format.js";

const SPANS = new Map([
  ["1h", 3600],
  ["6h", 6 * 3600],
  ["24h", 86400],
  ["7d", 7 * 86400],
]);

/**
 * `name` is `alert`, `live`, one of the spans, or `custom`, which has `since`, `until` or both, in Unix seconds.
 * `unzoomed` is the query that a zoom was made from. `records` is a zoom of charts that go by records' numbers.
 */
export function rangeOf(query) {
  const named = query.get("range");
  const unzoomed = named === "live" || SPANS.has(named) ? { range: named } : {};
  const [since, until] = ["since", "until"].map((end) => timeOf(query.get(end)));
  if ((since ?? until) !== null && (since ?? -Infinity) < (until ?? Infinity)) {
    return { name: "custom", since, until, unzoomed, query: rangeQuery([since, until]) };
  }
  const [first, last] = (query.get("records") ?? "").split("-").map(Number);
  const name = unzoomed.range ?? (query.has("alert") ? "alert" : "live");
  return { name, span: SPANS.get(name), records: first < last ? [first, last] : null, unzoomed, query: unzoomed };
}

/** ISO 8601 or Unix seconds, as the API takes them. The plus of an offset that was not escaped has become a space. */
function timeOf(text) {
  const time = /^\d+(\.\d*)?$/.test(text) ? Number(text) : seconds(text?.replace(/(T[\d:.]+) /, "$1+"));
  return Number.isNaN(new Date(time * 1000).valueOf()) ? null : time;
}

export const rangeQuery = ([since, until]) => ({
  ...(since != null && { since: isoTime(since) }),
  ...(until != null && { until: isoTime(until) }),
});

/** `hrefOf` gives the address for a range's query. */
export function rangePicker(hrefOf, hasAlert) {
  let charted = [];
  const choices = h("div.segments", { role: "group", "aria-label": "Time range" });
  const [since, until] = [0, 1].map(() => h("input", { type: "datetime-local", required: true }));
  const toggle = h("button.small", { type: "button", "aria-expanded": "false", onclick: toggleForm }, "From, to…");
  const form = h(
    "form.row.custom-range",
    { hidden: true, onsubmit, oninput: () => until.setCustomValidity("") },
    h("label", "From", since),
    h("label", "To", until),
    h("button", "Show"),
  );

  function toggleForm() {
    form.hidden = !form.hidden;
    toggle.ariaExpanded = !form.hidden;
    if (charted.length && charted.every(Number.isFinite))
      [since.value, until.value] = [charted[0], charted[1] + 59].map(toInputTime);
  }

  function onsubmit(event) {
    event.preventDefault();
    until.setCustomValidity(since.value < until.value ? "" : "The end must come after the start.");
    if (form.reportValidity())
      location.hash = hrefOf({ since: fromInputTime(since.value), until: fromInputTime(until.value) });
  }

  /** `times` are the first and last that the charts show. */
  function show(range, times) {
    charted = times;
    const options = [
      hasAlert && ["alert", "This alert"],
      ["live", "Live"],
      ...[...SPANS.keys()].map((name) => [name, name]),
    ];
    const link = ([name, label]) => {
      const href = hrefOf(name === "alert" ? {} : { range: name });
      return h("a", { href, "data-id": name, "aria-current": name === range.name && "true" }, label);
    };
    refill(choices, options.filter(Boolean).map(link));
    toggle.classList.toggle("chosen", range.name === "custom");
  }

  return { controls: h("div.row", choices, toggle), form, show };
}
