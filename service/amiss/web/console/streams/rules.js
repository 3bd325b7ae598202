// The list of rules in a stream's settings.

import { h } from "../dom.js";
import { matches } from "../units.js";
import { EditedMeanwhile, isSame } from "./editor.js";
import { controlsOf, countMatches, describeAsTyped, grid, Invalid, KINDS, matchesText } from "./inputs.js";

const { text, number, pairs, byField, textByField, choice, flag } = KINDS;
const SENSITIVITIES = ["low", "medium", "high"];
const PAGING = [
  ["auto", "When it stands out"],
  ["always", "Always"],
  ["never", "Never"],
];

/** The settings that both a stream and a rule have: each one's label, kind and hint. */
export const FOR_EACH_KEY = {
  sensitivity: ["Sensitivity", choice(SENSITIVITIES), "How readily alerts open."],
  direction: ["Direction", byField, "both, up or down; or cpu=up, free=down"],
  min_change: ["Smallest change", byField, "As 5 or 20%; or cpu=5, latency=20%"],
  alert_after: ["Flags before an alert", number],
  ceiling: ["Ceiling", byField, "Above it, a value always alerts. As 0.9, or disk=0.9"],
  floor: ["Floor", byField, "Below it, a value always alerts."],
  page: ["Paging", choice(PAGING), "Whether an alert wakes someone."],
  unit: ["Unit", textByField, "seconds, bytes, ratio or any text; or latency=seconds"],
  labels: ["Labels", pairs("team=payments"), "One name=value a line."],
  annotations: ["Annotations", pairs("runbook_url=…"), "One name=value a line. {key} and {LABEL} are filled in."],
};

const inherited = (options) => choice([["", "As the stream"], ...options]);
const RULE = {
  match: ["Keys that match", text],
  ...Object.fromEntries(Object.entries(FOR_EACH_KEY).map(([name, [label, kind]]) => [name, [label, kind]])),
  sensitivity: ["Sensitivity", inherited(SENSITIVITIES)],
  page: ["Paging", inherited(PAGING)],
  outliers: ["Unlike its peers", flag("Alert", "Do not alert", ["", "As the stream"])],
  type: ["A series' type", choice([["", "As it seems"], "counter", "gauge"])],
};
const ALWAYS_SHOWN = 5;

/** The earlier rule, if any, that leaves none of its keys to the one at `place`. */
const hiderOf = (rules, place) => rules.slice(0, place).find(({ match }) => matches(match, rules[place].match));
const hiddenIn = (rules) => rules.filter((_, place) => hiderOf(rules, place));

/** Two people's rules together. That is only certain if these edits just add rules, for other keys than theirs. */
function merged(base, mine, theirs) {
  if (isSame(base, theirs)) return mine;
  const isIn = (rules) => (rule) => rules.some(({ match }) => match === rule.match);
  const added = mine.filter((rule) => !isIn(base)(rule));
  if (!isSame(mine.filter(isIn(base)), base) || added.some(isIn(theirs))) {
    throw new EditedMeanwhile("Someone else has changed the rules. Nothing was saved.");
  }
  const rules = [...theirs];
  for (const rule of added) {
    const later = mine.slice(mine.indexOf(rule) + 1);
    const place = rules.findIndex((other) => isIn(later)(other) || matches(other.match, rule.match));
    rules.splice(place < 0 ? rules.length : place, 0, rule);
  }
  return rules;
}

export function ruleList(given, { path, signal }) {
  const list = h("div.stack");
  const controlsByRow = new Map();
  const matchOf = (row) => controlsByRow.get(row)[0];
  let sentRows = [];

  function row(rule) {
    const controls = controlsOf(RULE, rule);
    const [shown, more] = [controls.slice(0, ALWAYS_SHOWN), controls.slice(ALWAYS_SHOWN)];
    const open = more.some(({ input }) => input.value);
    const button = (label, onclick) => h("button.small", { type: "button", onclick }, label);
    const element = h(
      "div.rule",
      { role: "group", "aria-label": "Rule" },
      grid(shown),
      h("details", { open }, h("summary", "More"), grid(more)),
      h(
        "div.row",
        button("Move up", () => element.previousSibling?.before(element)),
        button("Remove", () => element.remove()),
      ),
    );
    describeAsTyped(controls[0], async (match, signal) => matchesText(await countMatches(path, match, signal)), signal);
    controlsByRow.set(element, controls);
    return element;
  }

  const valuesOf = (row) => controlsByRow.get(row).map(({ name, value }) => [name, value()]);
  const read = () =>
    [...list.children].map((row) => Object.fromEntries(valuesOf(row).filter(([, value]) => value !== null)));
  list.append(...given.map(row));
  const before = read();

  async function changes(latest, cautions) {
    const mine = read();
    if (isSame(mine, before)) return {};
    const rowOf = (rule) => list.children[mine.indexOf(rule)];
    const unnamed = mine.find(({ match }) => !match);
    if (unnamed) throw new Invalid(matchOf(rowOf(unnamed)), "Say which keys this rule is for, or remove it.");
    const hiddenBefore = hiddenIn(before).map(({ match }) => match);
    const hidden = hiddenIn(mine).find(({ match }) => !hiddenBefore.includes(match));
    if (hidden) {
      const { match } = hiderOf(mine, mine.indexOf(hidden));
      const message = `This rule would never apply: the one for “${match}” above it takes all its keys. Move it up.`;
      throw new Invalid(matchOf(rowOf(hidden)), message);
    }
    const rules = merged(before, mine, isSame(latest, given) ? before : latest);
    for (const { match } of mine.filter((rule) => !given.some(({ match }) => match === rule.match))) {
      const { matched, keys } = await countMatches(path, match, signal);
      if (keys && !matched) cautions.push(`No key matches “${match}” yet.`);
    }
    sentRows = rules.map(rowOf);
    return { rules };
  }

  const controlAt = (index, part = "match") => controlsByRow.get(sentRows[index])?.find(({ name }) => name === part);

  /** The control at which to start on this key's own rule. A new one goes first, as a copy of that in force. */
  function ruleFor(key) {
    const at = given.findIndex(({ match }) => matches(match, key));
    const hasOwn = given[at]?.match === key;
    if (!hasOwn) list.prepend(row({ ...given[at], match: key }));
    return controlsByRow.get(list.children[hasOwn ? at : 0])[1].input;
  }

  /** Below a rule for all keys, a new one could never apply. */
  function add() {
    const forAll = [...list.children].find((each) => matchOf(each).input.value.trim() === "*");
    matchOf(list.insertBefore(row({}), forAll ?? null)).input.focus();
  }

  const element = h(
    "fieldset.stack",
    h("legend", "Rules"),
    h("p.hint", "The first rule that matches a key applies to it. * stands for any text."),
    list,
    h("div", h("button.small", { type: "button", onclick: add }, "Add a rule")),
  );
  return { element, ruleFor, changes, controlAt };
}
