// A list that shows one page at a time and keeps it fresh, so that its cost does not grow with the stream.

import { get } from "../api.js";
import { emptyItem, h, refill } from "../dom.js";
import { attempt, latestOnly } from "../tasks.js";

/** `listed` names the reply's list. `query` and `empty` are functions, asked at each `load`. */
export function pagedList({ path, listed, limit, query, item, empty, notice, signal }) {
  let cursors = []; // One for each page turned.
  let next = null;
  const nextSignal = latestOnly(signal);
  const turn = (to) => {
    cursors = to;
    return attempt(notice, load);
  };
  const back = h("button.small", { type: "button", onclick: () => turn(cursors.slice(0, -1)) }, "Previous");
  const forward = h("button.small", { type: "button", onclick: () => turn([...new Set([...cursors, next])]) }, "Next");
  const list = h("ul.items");
  const pager = h("div.row.spread", { hidden: true }, back, forward);

  async function load() {
    const page = await get(path, { ...query(), limit, cursor: cursors.at(-1) }, nextSignal());
    const items = page[listed];
    next = page.next;
    refill(list, items.length ? items.map(item) : emptyItem(cursors.length ? "No more." : empty()));
    back.disabled = !cursors.length;
    forward.disabled = next == null;
    pager.hidden = back.disabled && forward.disabled;
    return items;
  }

  return { elements: [list, pager], load, refresh: () => turn(cursors), restart: () => turn([]) };
}
