// Drop in a file, choose its fields, and train.

import { pageOf, pathOf, runJob } from "../api.js";
import { decimalChoice, fieldChoice, menu } from "../controls.js";
import { card, fill, h } from "../dom.js";
import { dropZone, readColumns } from "../files.js";
import { counted } from "../format.js";
import { attempt, errorNotice, latestOnly } from "../tasks.js";

const FAMILIES = ["auto", "normal", "gamma", "lognormal", "mixture", "skewed"];

/** The service keeps no records, so the file last used with each model is remembered here, for its charts. */
export const lastFiles = new Map();

export function trainingForm(signal) {
  let file, fields;
  const nextSignal = latestOnly(signal);
  const notice = errorNotice();
  const about = h("div.stack");
  const progress = h("progress", { hidden: true });
  const submit = h("button.primary", "Train");
  const form = h(
    "form.stack",
    { hidden: true, onsubmit: train },
    about,
    h(
      "div.fields",
      h("label", "Name", h("input", { name: "name", required: true, autocomplete: "off" })),
      h("label", "Family", menu({ name: "family" }, FAMILIES)),
      h(
        "label",
        "False-alarm rate",
        h("input", { name: "false_alarm_rate", type: "number", step: "any", value: 0.001 }),
      ),
      decimalChoice(() => take(file)),
    ),
    h("div.row", submit, progress),
  );

  function take(dropped) {
    if (dropped !== file) form.elements.name.value = nameFor(dropped);
    file = dropped;
    form.hidden = false;
    submit.disabled = true;
    fill(about, h("p", h("b", file.name)));
    attempt(notice, async () => {
      const read = await readColumns(file, { decimal: form.elements.decimal.value }, nextSignal());
      const ignored = read.ignored_fields.length > 0 && h("p.hint", `Left out: ${read.ignored_fields.join(", ")}`);
      fields = fieldChoice(read.fields);
      fill(about, h("p", h("b", file.name), ` has ${counted(read.size, "record")}.`), fields.element, ignored);
      submit.disabled = false;
    });
  }

  async function train(event) {
    event.preventDefault();
    const { name, ...options } = Object.fromEntries(new FormData(form));
    submit.disabled = true;
    await attempt(notice, async () => {
      const query = { ...options, fields: fields.chosen() };
      await runJob(`${pathOf("models", name)}/train`, { body: file, query, signal }, progress);
      lastFiles.set(name, { file, decimal: options.decimal });
      location.assign(pageOf("models", name));
    });
    submit.disabled = false;
  }

  const zone = dropZone("Drop a CSV here, or choose one", "NDJSON and JSON work too", take);
  const purpose =
    "A model is a density fitted to normal records. It flags new records that would be unlikely under it.";
  return card("Train a model", h("p.muted", purpose), zone, form, notice);
}

const nameFor = (file) =>
  file.name
    .replace(/\.\w+$/, "")
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[_.-]+/, "") || "model";
