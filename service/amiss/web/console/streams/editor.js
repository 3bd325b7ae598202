// The dialog in which a stream is changed. It asks before anything is forgotten, and overwrites nobody's edit.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { attempt, errorNotice } from "../tasks.js";
import { Invalid } from "./inputs.js";

const MOST_TRIES = 3;
const QUOTED_OR_WORD = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\w+/g;
const PLACE = /^(\w+)(?:\[(\d+)\](?:\.(\w+))?)?/;
// Other names of settings, such as "labels", are also plain words.
const ONLY_A_SETTING = /_|^(?:ceiling|peers)$/;

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Someone else has changed what this form would change. */
export class EditedMeanwhile extends Error {}

/**
 * Reads the stream, and shows the `content` that `build` makes of it. To save, `changes` is given the stream as it is
 * by then, and a list to which it may add cautions to ask about. `controlAt` finds the control that a refusal names.
 */
export function editStream({ path, changed, signal }, title, action, build) {
  if (document.querySelector("dialog.editor")) return;
  const [refusal, question, body] = [errorNotice(), h("div.stack"), h("div.stack")];
  const submit = h("button.primary", action);
  const reload = h("button", { type: "button", hidden: true, onclick: load }, "Load their changes, and drop mine");
  const buttons = h(
    "div.row",
    submit,
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    reload,
  );
  const footer = h("footer.stack", refusal, question, buttons);
  const form = h("form.stack", { novalidate: true }, h("h2", title), body, footer);
  const dialog = h("dialog.editor", { "aria-label": title, onclose: () => dialog.remove() }, form);
  let built = null;
  let marked = [];

  async function read() {
    let etag;
    const stream = await call("GET", path, { signal, onHeaders: (headers) => (etag = headers.get("ETag")) });
    return [stream, etag];
  }

  async function whileBusy(doing, work) {
    if (form.ariaBusy) return;
    [form.ariaBusy, submit.disabled, submit.textContent, reload.hidden] = ["true", true, doing, true];
    refusal.textContent = "";
    await attempt(refusal, work);
    [form.ariaBusy, submit.disabled, submit.textContent] = [null, !built, action];
  }

  function load() {
    return whileBusy("Loading…", async () => {
      built = build((await read())[0], save);
      fill(body, built.content);
      (built.focus ?? body.querySelector("input, select"))?.focus();
    });
  }

  /** Whether the person agrees. Editing the form is a no. */
  async function ask(sentences, yes) {
    const { promise, resolve } = Promise.withResolvers();
    const button = (text, answer) => h("button", { type: "button", onclick: () => resolve(answer) }, text);
    const back = button("Go back", false);
    fill(question, h("p.notice", { role: "alert" }, sentences.join(" ")), h("div.row", back, button(yes, true)));
    form.oninput = () => resolve(false);
    buttons.hidden = true;
    back.focus();
    const agreed = await promise;
    fill(question);
    buttons.hidden = false;
    return agreed;
  }

  async function trySaving(changes) {
    const [latest, etag] = await read();
    const cautions = [];
    const settings = await changes(latest, cautions);
    const { forgets, conflict } = await call("POST", `${path}/preview`, { body: settings, signal });
    if (conflict) throw new Error(conflict);
    const losses = forgets.map(({ what }) => `This forgets ${what}.`);
    const sentences = [...losses, ...(losses.length ? ["That cannot be undone."] : []), ...cautions];
    if (sentences.length && !(await ask(sentences, losses.length ? "Forget it and save" : `${action} anyway`))) return;
    await call("PUT", path, { body: settings, headers: { "If-Match": etag }, signal });
    dialog.close();
    changed();
  }

  function save(changes) {
    return whileBusy("Saving…", async () => {
      for (const control of marked) control.mark();
      for (let tries = 1; ; tries++) {
        try {
          return await trySaving(changes);
        } catch (error) {
          if (error.status !== 412 || tries === MOST_TRIES) return showAtControls(error);
        }
      }
    });
  }

  /** What belongs to no control is thrown on, for the footer. */
  function showAtControls(error) {
    reload.hidden = !(error instanceof EditedMeanwhile);
    const faults = error instanceof Invalid ? [error] : faultsIn(error.message, built.controlAt);
    if (!faults.length) throw error;
    for (const { control, message } of faults) control.mark(message);
    marked = faults.map(({ control }) => control);
    const first = form.querySelector("[aria-invalid]");
    first.focus();
    first.closest(".control").scrollIntoView({ block: "nearest" });
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    save(built.changes);
  };
  // The second click of a double one would press whichever button has moved under the pointer.
  const pressOnce = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  dialog.addEventListener("click", pressOnce, { capture: true });
  signal.addEventListener("abort", () => dialog.close());
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return load();
}

/** A refusal starts with the place of a setting, as `rules[2].direction`. It is told there, in the form's words. */
function faultsIn(message, controlAt) {
  return message.split(/; (?=\w+ must be )/).flatMap((fault) => {
    const [place, setting, index, part] = fault.match(PLACE) ?? [];
    const control = place && controlAt(setting, Number(index), part);
    if (!control) return [];
    const labelOf = (word) => (ONLY_A_SETTING.test(word) && controlAt(word) ? `“${controlAt(word).label}”` : word);
    const rest = fault
      .slice(place.length)
      .replace(QUOTED_OR_WORD, labelOf)
      .replace("an object of those by field name", "field=value for each field")
      .replace("an object of texts by name", "lines of name=value");
    return [new Invalid(control, `“${control.label}”${rest}.`)];
  });
}
