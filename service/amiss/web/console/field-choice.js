// Which of a file's columns to use.

import { tickBox } from "./controls.js";
import { fill, h, warningNotices } from "./dom.js";
import { counted } from "./format.js";
import { firstFault, reworded } from "./wording.js";

/** One file's choice. What a person ticks or unticks stays so when the file is read again. */
export function fieldChoice(file) {
  const element = h("div.stack", h("p", h("b", file.name)));
  const overruled = new Map();
  let byDefault = new Map();

  /** `table` is from `readTable`, and `used` are the fields that the service takes when it is left to choose. */
  function show(table, used = table.fields) {
    const leftOut = table.left_out.filter(({ name }) => !used.includes(name));
    const fields = [...new Set([...used, ...table.fields])];
    const offered = [...fields, ...leftOut.filter((column) => column.numeric).map((column) => column.name)];
    byDefault = new Map(offered.map((name) => [name, used.includes(name)]));
    const fault = h("p.notice");
    const showFault = () => {
      const faults = table.errors.filter(({ field }) => field === null || isTicked(field));
      fault.textContent = faults.length ? firstFault(faults) : "";
    };
    const box = (name) =>
      tickBox(name, isTicked(name), (ticked) => {
        overruled.set(name, ticked);
        showFault();
      });
    const explained = ({ name, reason, numeric }) =>
      h("li.row", numeric ? box(name) : h("span.name", name), h("span.hint", reworded(reason)));
    fill(
      element,
      h("p", h("b", file.name), ` has ${counted(table.records.length, "row")}.`),
      table.chosen.length > 0 && h("p.hint", table.chosen.join(" ")),
      h("fieldset.row", h("legend", "Fields"), fields.map(box)),
      leftOut.length > 0 && h("fieldset.left-out", h("legend", "Left out"), h("ul", leftOut.map(explained))),
      // The list above says what is left out now, which may no longer be what the service left out.
      warningNotices(table.warnings.filter((warning) => !warning.includes(" was left out")).map(reworded)),
      fault,
    );
    showFault();
  }

  const isTicked = (name) => overruled.get(name) ?? byDefault.get(name);

  /** The ticked fields, or null while the choice is the service's own. */
  function chosen() {
    const names = [...byDefault.keys()];
    if (names.every((name) => isTicked(name) === byDefault.get(name))) return null;
    if (!names.some(isTicked)) throw new Error("Tick at least one field.");
    return names.filter(isTicked);
  }

  return { element, show, chosen };
}
