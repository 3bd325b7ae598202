// The buttons with which a person says what an alert or an incident was.

import { call } from "../api.js";
import { h } from "../dom.js";
import { attempt, errorNotice } from "../tasks.js";

const VERDICTS = {
  real: ["Real", "Always alert on the like of this."],
  noise: ["Noise", "Alert only if it gets much worse."],
  normal: ["New normal", "Accept the present level."],
};

/** `path` is that of an alert or an incident. `changed` is called afterwards. */
export function verdictButtons({ path, changed }) {
  const [notice, title] = [errorNotice(), h("legend")];
  const buttons = Object.entries(VERDICTS).map(([value, [label, meaning]]) =>
    h("button", { type: "button", value, onclick: () => give(value) }, h("b", label), h("span.hint", meaning)),
  );
  const element = h("fieldset.stack", { hidden: true }, title, h("div.verdicts", buttons), notice);

  async function give(verdict) {
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    // It must go through even if the reader moves on.
    await attempt(notice, () => call("PATCH", path, { body: { verdict }, keepalive: true }));
    element.ariaBusy = null;
    changed();
  }

  /** Without a `question` there is nothing to judge. */
  function show({ question, verdict }) {
    element.hidden = !question;
    title.textContent = question || "";
    for (const button of buttons) button.ariaPressed = verdict === button.value;
  }

  return { element, show };
}
