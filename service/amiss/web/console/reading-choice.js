// The controls that settle how a file is read, where the file itself leaves that open.

import { menu } from "./controls.js";
import { h } from "./dom.js";
import { isPicture, isWorkbook } from "./files.js";

const DECIMAL_MARKS = [
  ["", "Automatic"],
  ["point", "Point: 1,234.5"],
  ["comma", "Comma: 1.234,5"],
];

export function readingChoice(onchange) {
  const decimal = h("label", { hidden: true }, "Decimal mark", menu({ onchange }, DECIMAL_MARKS));
  const sheet = h("label", { hidden: true }, "Sheet", h("input", { placeholder: "The largest", onchange }));

  /** Offers the controls that apply to a file, set to the `earlier` options for it if there are any. */
  function offerFor(file, earlier = {}) {
    decimal.hidden = isPicture(file);
    sheet.hidden = !isWorkbook(file);
    decimal.control.value = earlier.decimal ?? "";
    sheet.control.value = earlier.sheet ?? "";
  }

  const options = () => ({ decimal: decimal.control.value, sheet: sheet.control.value });
  return { labels: [decimal, sheet], offerFor, options };
}
