// The parts of forms.

import { h } from "./dom.js";

/** Each of `options` is a text, or a pair of a value and its text. */
export function menu(attributes, options) {
  const option = (given) => (Array.isArray(given) ? h("option", { value: given[0] }, given[1]) : h("option", given));
  return h("select", attributes, options.map(option));
}

/** A choice among names, whose value is the chosen one's position. */
export function choice(label, names, onchange) {
  const select = menu({ onchange: () => onchange(select.selectedIndex) }, [...names.entries()]);
  return h("label.inline", label, select);
}

export const searchBox = (label, oninput) =>
  h("input", { type: "search", placeholder: label, "aria-label": label, oninput });

/** Those of `items` whose name has what is in the search box. */
export const matching = (items, box) =>
  items.filter(({ name }) => name.toLowerCase().includes(box.value.toLowerCase()));

export function decimalChoice(onchange) {
  const marks = [
    ["", "Automatic"],
    ["point", "Point: 1,234.5"],
    ["comma", "Comma: 1.234,5"],
  ];
  return h("label", "Decimal mark", menu({ name: "decimal", onchange }, marks));
}

/** A box to tick for each field. `chosen` gives those ticked, or null while that is all of them. */
export function fieldChoice(fields) {
  const boxes = fields.map(() => h("input", { type: "checkbox", checked: true }));
  const labels = boxes.map((box, at) => h("label.inline", box, fields[at]));
  const chosen = () => {
    const ticked = fields.filter((_, at) => boxes[at].checked);
    if (!ticked.length) throw new Error("Tick at least one field.");
    return ticked.length < fields.length ? ticked : null;
  };
  return { element: h("fieldset.row", h("legend", "Fields"), labels), chosen };
}

/** A different one of `fields` for each of `labels`. `onChosen` gets their positions, now and at each change. */
export function axisChoices(labels, fields, onChosen) {
  const chosen = [...labels.keys()];
  const choices = labels.map((label, axis) => choice(label, fields, (field) => choose(axis, field)));

  function choose(axis, field) {
    // An axis that already has this field swaps with this one.
    if (chosen.includes(field)) chosen[chosen.indexOf(field)] = chosen[axis];
    chosen[axis] = field;
    announce();
  }

  function announce() {
    choices.forEach((label, axis) => (label.control.value = chosen[axis]));
    onChosen([...chosen]);
  }

  announce();
  return h("div.row", fields.length > labels.length && choices);
}
