// The list of models, beside the training form or one model.

import { getAll, pageOf } from "../api.js";
import { matching, searchBox } from "../controls.js";
import { breadcrumb, card, emptyItem, h, refill } from "../dom.js";
import { number } from "../format.js";
import { poll } from "../polling.js";
import { errorNotice } from "../tasks.js";
import { attemptPlainly } from "../wording.js";
import { modelPanel } from "./model.js";
import { trainingForm } from "./training.js";
import { resumeTrainings, trainings } from "./trainings.js";

const POLL_MS = 5000;
const MOST_SHOWN = 100;
const FEWEST_SEARCHED = 8;

export async function modelsPage({ root, name, query, signal }) {
  let models = [];
  const list = h("ul.items.long");
  const notice = errorNotice();
  const panel = h("div.stack");
  const search = searchBox("Find a model", draw);
  const train = name && h("a.button.primary", { href: "#/models" }, "Train a model");
  const parts = name ? [trainings, panel] : [panel, trainings];
  root.append(
    h("div.row.spread", name ? breadcrumb("Models", "#/models", name) : h("h1", "Models"), train),
    h("div.columns.narrow", h("div.wide.stack", notice, parts), h("div.first", card("Trained", search, list))),
  );

  function draw() {
    const found = matching(models, search);
    const item = (model) => {
      const link = { href: pageOf("models", model.name), "aria-current": model.name === name && "true" };
      const about = `${model.family} · version ${model.version}`;
      return h("li", h("a.item", link, h("b.name", model.name), h("span.hint", about)));
    };
    const more = found.length > MOST_SHOWN && h("li.hint.none", `and ${number(found.length - MOST_SHOWN)} more`);
    search.hidden = models.length < FEWEST_SEARCHED;
    refill(list, found.slice(0, MOST_SHOWN).map(item), more, !models.length && emptyItem("None yet."));
  }

  async function loadList(callSignal = signal) {
    ({ models } = await getAll("v1/models", "models", callSignal));
    draw();
    return models;
  }

  trainings.addEventListener("trained", () => attemptPlainly(notice, loadList), { signal });
  resumeTrainings();
  await loadList();
  poll(POLL_MS, signal, loadList);
  if (!name) return panel.append(trainingForm(loadList, signal));
  if (!models.some((model) => model.name === name)) throw new Error(`There is no model called ${name}.`);
  await attemptPlainly(notice, () =>
    modelPanel(panel, { name, version: query.get("version"), onChange: loadList, signal }),
  );
}
