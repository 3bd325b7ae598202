// What else changed in a stretch of time, over all the streams of a scope.

import { get, pageOf } from "../api.js";
import { card, emptyItem, fill, h, warningNotices } from "../dom.js";
import { isoTime, number, recentMoment } from "../format.js";
import { attempt, errorNotice, latestOnly } from "../tasks.js";
import { explanation, isAmiss } from "./alert.js";
import { keyParts } from "./names.js";
import { inStream, readStreams } from "./context.js";

const MOST_LISTED = 12;
const FIELDS_LISTED = 2;

export const CHANGES_HINT = "Drag to zoom, and to see what else changed";

/** Hidden until `ask` is given a range. It asks once for each, since that takes a look at every key. */
export function changesCard(signal) {
  const nextSignal = latestOnly(signal);
  let [asked, revealsNext] = [null, false];
  const [when, list, notice] = [h("span.hint"), h("ol.items.tiles"), errorNotice()];
  const unsearched = h("div.stack");
  const again = h("button.small", { type: "button", onclick: () => load(JSON.parse(asked)) }, "Ask again");
  const element = card([h("h2", "What else changed"), h("div.row", when, again)], notice, unsearched, list);
  element.hidden = true;

  /** `wanted` has a `scope`, and `since` and `until` in Unix seconds. */
  function ask(wanted) {
    element.hidden = !wanted;
    if (JSON.stringify(wanted) === asked) return;
    asked = JSON.stringify(wanted);
    if (wanted) load(wanted);
  }

  async function load({ scope, since, until }) {
    const signal = nextSignal();
    when.textContent = `${recentMoment(since)} to ${recentMoment(until)}`;
    fill(unsearched);
    fill(list, emptyItem("Looking at every key…"));
    await attempt(notice, async () => {
      const { changes, warnings } = await get(
        "v1/changes",
        { scope, since: isoTime(since), until: isoTime(until) },
        signal,
      );
      const listed = changes.slice(0, MOST_LISTED);
      const streams = await readStreams(listed, signal);
      // A change is easier to see with what came before and after it.
      const around = { since: isoTime(2 * since - until), until: isoTime(until + (until - since) / 2) };
      const items = listed.map((change) => changeItem(inStream(change, streams.get(change.stream)), around));
      fill(unsearched, warningNotices(warnings));
      fill(list, items.length ? items : emptyItem("Nothing was far from its baseline then."));
    });
    if (notice.textContent) fill(list);
    if (revealsNext) element.scrollIntoView({ block: "nearest" });
    revealsNext = false;
  }

  /** For those who cannot drag. `choose` must lead to an `ask`. The answer lies below the charts, so it is scrolled to. */
  function button(choose) {
    const onclick = () => {
      choose();
      revealsNext = element.hidden;
      if (!element.hidden) element.scrollIntoView({ block: "nearest" });
    };
    return h("button.small", { type: "button", onclick }, "What else changed?");
  }

  return { element, ask, button };
}

function changeItem({ stream, key, score, fields }, range) {
  const [name, labels] = keyParts(key);
  const explained = (field) => explanation(field, "was", { surprising: isAmiss(field) });
  return h(
    "li",
    h(
      "a.item",
      { href: pageOf("streams", stream, { key, ...range }) },
      h("span.row.spread", h("b", name), h("span.hint", `${stream} · score ${number(score, 3)}`)),
      labels,
      fields
        .filter((field, rank) => rank === 0 || isAmiss(field))
        .slice(0, FIELDS_LISTED)
        .map(explained),
    ),
  );
}
