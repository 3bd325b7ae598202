// Controls that turn a setting into text and back, and that show what is wrong with it.

import { get } from "../api.js";
import { menu } from "../controls.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { latestOnly, pause } from "../tasks.js";

const SECONDS_IN = { day: 86400, hour: 3600, minute: 60, second: 1 };
const TYPING_PAUSE_MS = 250;
let controlsMade = 0;

/** What is wrong with one control. */
export class Invalid extends Error {
  constructor(control, message) {
    super(message);
    this.control = control;
  }
}

// Text that is not a number is sent as it is. The service reads "1 day", and refuses the rest by the setting's name.
const numberOrText = (text) => (text && Number.isFinite(Number(text)) ? Number(text) : text);
const pairsText = (object, between) =>
  Object.entries(object)
    .map((pair) => pair.join("="))
    .join(between);
export const parts = (text, between) =>
  text
    .split(between)
    .map((part) => part.trim())
    .filter(Boolean);

function pairs(text, between, read) {
  const pair = (part) => {
    const at = part.indexOf("=");
    if (at < 0) throw new Error(`write "${part}" as name=value`);
    return [part.slice(0, at).trim(), read(part.slice(at + 1).trim())];
  };
  return Object.fromEntries(parts(text, between).map(pair));
}

/** In the largest unit that gives it exactly. */
function durationText(value) {
  const [unit, size] = Object.entries(SECONDS_IN).find(([, size]) => value >= size && value % size === 0) ?? [];
  return unit ? `${value / size} ${unit}${value === size ? "" : "s"}` : String(value);
}

const byField = (read) => ({
  element: () => h("input"),
  write: (value) => (typeof value === "object" ? pairsText(value, ", ") : String(value)),
  read: (text) => (text.includes("=") ? pairs(text, ",", read) : read(text)),
});

/** The kinds of setting. Each has its `element`, and can `write` a value as text and `read` it back. */
export const KINDS = {
  text: { element: () => h("input"), write: String, read: String },
  lines: { element: () => h("textarea", { rows: 3, spellcheck: "false" }), write: String, read: String },
  number: { element: () => h("input"), write: String, read: numberOrText },
  duration: { element: () => h("input"), write: durationText, read: numberOrText },
  time: { element: () => h("input", { type: "datetime-local" }), write: String, read: String },
  names: { element: () => h("input"), write: (names) => names.join(", "), read: (text) => parts(text, ",") },
  pairs: (placeholder) => ({
    element: () => h("textarea", { rows: 2, placeholder }),
    write: (labels) => pairsText(labels, "\n"),
    read: (text) => pairs(text, "\n", String),
  }),
  byField: byField(numberOrText),
  textByField: byField(String),
  choice: (options, read = String) => ({ element: () => menu({}, options), write: String, read }),
  flag: (on, off, ...first) =>
    KINDS.choice([...first, ...Object.entries({ true: on, false: off })], (value) => value === "true"),
};

/** A labelled control for one setting. Its `value` is null if it is empty, and is the given one until it is edited. */
export function control(name, [label, kind, hint], given) {
  const input = Object.assign(kind.element(), { name, value: given == null ? "" : kind.write(given) });
  const initial = input.value;
  const edited = () => input.value.trim() !== initial.trim();
  const id = `control-${++controlsMade}`;
  const [fault, note] = [h("p.notice.error", { role: "alert" }), h("span.hint", hint)];
  const element = h("div.control", h("label", label, input), h("div.stack", { id }, fault, note));
  input.setAttribute("aria-describedby", id);

  function value() {
    if (!edited()) return given ?? null;
    try {
      return input.value.trim() ? kind.read(input.value.trim()) : null;
    } catch (error) {
      throw new Invalid(made, `${label}: ${error.message}.`);
    }
  }

  /** With no message, the mark is taken off. */
  function mark(message = "") {
    fault.textContent = message;
    input.ariaInvalid = message ? "true" : null;
    if (message) element.closest("details")?.setAttribute("open", "");
  }

  input.addEventListener("input", () => mark());
  const made = { name, label, element, input, note, edited, value, mark };
  return made;
}

export const countMatches = (path, match, signal) => get(`${path}/matches`, { match }, signal);

/** Keeps the note of a control up to date with `describe`, which may ask the service, while it is typed in. */
export function describeAsTyped({ input, note }, describe, parentSignal) {
  const nextSignal = latestOnly(parentSignal);
  async function update() {
    const signal = nextSignal();
    await pause(TYPING_PAUSE_MS);
    // The note is only a help, and saving shows any fault.
    const text = input.value.trim() && (await describe(input.value.trim(), signal).catch(() => ""));
    if (!signal.aborted) note.textContent = text;
  }
  for (const event of ["input", "focus"]) input.addEventListener(event, update);
}

export function matchesText({ matched, keys }) {
  if (!keys) return "The stream has no keys yet.";
  return `Matches ${matched ? number(matched) : "none"} of ${counted(keys, "key")}.`;
}

export const controlsOf = (settings, values) =>
  Object.entries(settings).map(([name, setting]) => control(name, setting, values[name]));

export const grid = (controls) =>
  h(
    "div.controls",
    controls.map(({ element }) => element),
  );
