// A key's peers for its charts, and the button that shows and hides them.

import { find } from "../api.js";
import { h } from "../dom.js";
import { isoTime, seconds } from "../format.js";

const KEPT_MS = 15_000;

/** One field of a reply of `/peers`, as a chart takes it. */
export const peersOf = (reply, name) =>
  reply?.peers > 0 && reply.fields[name] ? { ...reply.fields[name], x: reply.times.map(seconds) } : null;

/** `onChange` is called when the user presses the button. */
export function peersButton(path, onChange) {
  let [choice, isShown, kept] = [null, false, {}];
  const onclick = () => {
    choice = !isShown;
    onChange();
  };
  const element = h("button.small", { type: "button", hidden: true, onclick }, "Show peers");

  /** Gives a function from a field's name to its `{peers}`. They are shown unasked where outliers are sought. */
  async function load(stream, state, { timed, range, times: [since, until], alerts }, signal) {
    element.hidden = !(state && timed && stream.peers?.length);
    const seeks = [stream, ...(stream.rules ?? [])].some(({ outliers }) => outliers);
    isShown = !element.hidden && (choice ?? (seeks || alerts.some((alert) => alert?.kind === "outlier")));
    element.setAttribute("aria-pressed", isShown);
    if (!isShown || !(since <= until)) return () => ({});
    const asked = JSON.stringify([range, stream.peers]);
    if (kept.asked !== asked || kept.until < Date.now()) {
      const query = { key: state.key, since: isoTime(since), until: isoTime(until) };
      kept = { asked, reply: await find(`${path}/peers`, query, signal), until: Date.now() + KEPT_MS };
    }
    const { reply } = kept;
    return (name) => ({ peers: peersOf(reply, name) });
  }

  return { element, load };
}
