// Drop in a file, choose its fields, and train.

import { countBox, menu, offer, tickBox } from "../controls.js";
import { card, fill, h } from "../dom.js";
import { fieldChoice } from "../field-choice.js";
import { TABLE_FORMS, dropZone, nameList, readTable, stemOf } from "../files.js";
import { readingChoice } from "../reading-choice.js";
import { errorNotice, latestOnly } from "../tasks.js";
import { attemptPlainly } from "../wording.js";
import { train } from "./trainings.js";

const FAMILIES = ["auto", "normal", "gamma", "lognormal", "mixture", "skewed"];
const WITH_COMPONENTS = ["auto", "mixture", "skewed"];
const ROBUST = [
  ["", "Automatic"],
  ["true", "Set them aside"],
  ["false", "Learn them"],
];
const LONGEST_NAME = 128;
const NAME_RULE =
  "A name has only letters from a to z, digits, dots, dashes and underscores, and starts with a letter or a digit.";

/** `listModels` gives the models that there are now. */
export function trainingForm(listModels, signal) {
  let file, table, fields;
  let models = [];
  let suggested = "";
  const nextSignal = latestOnly(signal);
  const notice = errorNotice();
  const about = h("div");
  const name = h("input", { autocomplete: "off", oninput: warnOfReplacing });
  const rate = h("input", { name: "false_alarm_rate", type: "number", step: "any", value: 0.001 });
  const family = menu(
    { name: "family", onchange: () => offer(components, WITH_COMPONENTS.includes(family.value)) },
    FAMILIES,
  );
  const components = countBox("Components", "components");
  const by = menu({ name: "by" }, []);
  const byLabel = h("label", "A model for each", by);
  const reading = readingChoice(read);
  const replacing = h("p.notice", { role: "status" });
  const activate = tickBox("Make the new version active", true, warnOfReplacing);
  const submit = h("button.primary", "Train");
  const form = h(
    "form.stack",
    { hidden: true, onsubmit: start },
    about,
    h(
      "div.fields.wider",
      h("label", "Name", name),
      h("label", "Family", family),
      components,
      byLabel,
      h("label", "False-alarm rate", rate),
      h("label", "Anomalies in the file", menu({ name: "robust" }, ROBUST)),
      reading.labels,
    ),
    replacing,
    h("div.row", submit, activate),
  );

  function take(dropped) {
    file = dropped;
    fields = fieldChoice(file);
    if (["", suggested].includes(name.value)) name.value = suggested = nameFor(file);
    reading.offerFor(file);
    fill(about, fields.element);
    form.hidden = false;
    read();
  }

  function read() {
    const signal = nextSignal();
    submit.disabled = true;
    warnOfReplacing();
    attemptPlainly(notice, async () => {
      [table, models] = await Promise.all([readTable(file, reading.options(), signal), listModels()]);
      signal.throwIfAborted();
      fields.show(table);
      offerSegments();
      warnOfReplacing();
      submit.disabled = false;
    });
  }

  function offerSegments() {
    const [texts, earlier] = [table.left_out.filter(({ reason }) => reason === "it holds text"), by.value];
    fill(
      by,
      h("option", { value: "" }, "One for all rows"),
      texts.map(({ name }) => h("option", { value: nameList([name]) }, name)),
    );
    if ([...by.options].some(({ value }) => value === earlier)) by.value = earlier;
    offer(byLabel, texts.length > 0);
  }

  const liveVersion = () => models.find((model) => model.name === name.value.trim())?.active;

  function warnOfReplacing() {
    const live = liveVersion();
    const fate = activate.control.checked
      ? `Training replaces its active version, ${live}, at once. You can roll back to it.`
      : `Its version ${live} will stay active.`;
    replacing.textContent = live ? `There is a model called ${name.value.trim()} already. ${fate}` : "";
    activate.hidden = !live;
  }

  async function start(event) {
    event.preventDefault();
    const options = {
      ...Object.fromEntries(new FormData(form)),
      activate: activate.hidden || activate.control.checked,
    };
    const trainedOn = file;
    submit.disabled = true;
    await attemptPlainly(notice, async () => {
      const typed = name.value.trim();
      if (!/^[a-z\d][\w.-]*$/i.test(typed)) throw new Error(NAME_RULE);
      if (typed.length > LONGEST_NAME) throw new Error(`A name has at most ${LONGEST_NAME} characters.`);
      if (!(rate.value > 0 && rate.value < 1))
        throw new Error("The false-alarm rate is a share between 0 and 1, such as 0.001.");
      const only = fields.chosen();
      const announced = liveVersion();
      models = await listModels();
      warnOfReplacing();
      if (liveVersion() && liveVersion() !== announced) {
        throw new Error(`${typed} was changed elsewhere just now. Press Train again to go on.`);
      }
      notice.textContent = "";
      await train(typed, table, only, options, signal);
    });
    if (trainedOn === file) submit.disabled = false;
  }

  const zone = dropZone("Drop a file here, or choose one", TABLE_FORMS, take);
  const purpose =
    "A model is a density fitted to normal records. It flags new records that would be unlikely under it.";
  return card("Train a model", h("p.muted", purpose), zone, form, notice);
}

const nameFor = (file) =>
  stemOf(file)
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[_.-]+/, "")
    .slice(0, LONGEST_NAME) || "model";
