// One version of a model: its charts, how it was chosen, and the other versions.

import { call, get, getAll, pageOf, pathOf } from "../api.js";
import { card, facts, fill, h, refill, table, warningNotices } from "../dom.js";
import { downloadButton } from "../files.js";
import { counted, moment, number, seconds } from "../format.js";
import { poll } from "../polling.js";
import { errorNotice, latestOnly } from "../tasks.js";
import { attemptPlainly, reworded } from "../wording.js";
import { driftCard } from "./drift.js";
import { fitCharts } from "./fit.js";
import { segmentsCard } from "./segments.js";

const POLL_MS = 2000;

/** Without a `version` it shows the active one, and goes on to whichever is made active later. */
export async function modelPanel(element, { name, version, onChange, signal: pageSignal }) {
  const path = pathOf("models", name);
  const readHistory = (signal) => getAll(`${path}/versions`, "versions", signal);
  const toShow = ({ active, versions }) => Number(version ?? active ?? versions.at(-1)?.version);
  const isKept = ({ versions }, wanted) => versions.some((each) => each.version === wanted);
  let history = await readHistory(pageSignal);
  if (!isKept(history, toShow(history))) throw new Error(`${name} has no version ${version}.`);
  const model = await get(path, { version: toShow(history) }, pageSignal);
  const shown = new AbortController();
  const signal = AbortSignal.any([pageSignal, shown.signal]);
  const drift = h("div");
  const summary = h("div");
  const versions = h("div");
  const actions = h("div.row");
  const notice = errorNotice();

  function draw() {
    const active = model.version === history.active;
    const title = [
      h("h2", `Version ${model.version}`),
      h(`span.badge${active ? ".normal" : ""}`, active ? "Active" : "Not active"),
    ];
    fill(summary, card(title, h("dl.facts", facts(factsOf(model))), warningNotices(model.warnings.map(reworded))));
    fill(versions, versionTable(name, history, activate));
  }

  async function refresh(pollSignal) {
    const latest = await readHistory(pollSignal).catch((error) =>
      error.status === 404 ? { versions: [] } : Promise.reject(error),
    );
    if (!isKept(latest, toShow(latest))) {
      shown.abort();
      const gone = latest.versions.length ? `Version ${model.version} of ${name}` : name;
      return fill(element, h("p.notice", { role: "status" }, `${gone} has been deleted.`));
    }
    if (toShow(latest) !== model.version) {
      await modelPanel(element, { name, version, onChange, signal: pageSignal });
      return shown.abort();
    }
    if (JSON.stringify(latest) !== JSON.stringify(history)) {
      history = latest;
      draw();
    }
    refill(drift, driftCard(await get(`${path}/drift`, { version: model.version }, pollSignal)));
  }

  function activate(active) {
    attemptPlainly(notice, async () => {
      ({ active: history.active } = await call("PATCH", path, { body: { active }, signal }));
      draw();
      await onChange();
      location.assign(pageOf("models", name, { version: active }));
    });
  }

  function offerActions() {
    const download = downloadButton("Download this version", `${name}-v${model.version}.json`, () =>
      JSON.stringify(model),
    );
    fill(actions, download, h("button.small", { onclick: askToDelete }, "Delete the model"));
  }

  function askToDelete() {
    const keep = h("button.small", { onclick: offerActions }, "Keep it");
    const question = `Delete ${name} and its ${counted(history.versions.length, "version")} for good?`;
    fill(actions, h("b.name", question), h("button.small.danger", { onclick: remove }, "Delete"), keep);
    keep.focus();
  }

  function remove() {
    attemptPlainly(notice, async () => {
      await call("DELETE", path, { signal });
      location.assign("#/models");
    });
  }

  const charts = h("div.stack");
  const about = h("div.stack");
  const nextSignal = latestOnly(signal);

  /** Of the model, or of one of its segments. */
  function drawDensity(chosen) {
    fill(about, selection(chosen), h("details", h("summary", "Parameters"), h("pre", parametersOf(chosen))));
    fill(charts);
    fitCharts(charts, chosen, nextSignal());
  }

  const pair = h("div.pair", card("The density", about), card("Versions", versions, actions, notice));
  fill(element, summary, drift, model.by && segmentsCard(model, drawDensity), charts, pair);
  draw();
  offerActions();
  drawDensity(model);
  poll(POLL_MS, signal, refresh);
}

function factsOf({ family, parameters, fields, threshold, false_alarm_rate: rate, training, by, segments }) {
  return [
    by && ["Segments", `${number(segments.length)}, by ${by.join(", ")}`],
    [by ? "Pooled family" : "Family", parameters.weights ? `${family} of ${parameters.weights.length}` : family],
    ["Fields", fields.length > 4 ? number(fields.length) : fields.join(", ")],
    [by ? "Pooled threshold" : "Threshold", number(threshold)],
    ["False-alarm rate", number(rate, 2)],
    training?.records && ["Trained on", number(training.records)],
    !by && training?.set_aside?.length && ["Set aside as anomalies", number(training.set_aside.length)],
    training?.incomplete && ["Incomplete", number(training.incomplete)],
  ];
}

function selection({ selection: compared, family }) {
  if (!compared?.candidates) return h("p.muted", `No other family was compared with ${family}.`);
  const rows = compared.candidates.map((candidate) => [
    [
      candidate.family,
      candidate.shrinkage > 0 && " (shrunken)",
      " ",
      candidate.chosen && h("span.badge.normal", "Chosen"),
    ],
    number(candidate.components),
    number(candidate.held_out_score, 5),
  ]);
  return [
    h("p.muted", compared.reason),
    h("div.candidates", table(["Candidate", "#Components", "#Held-out score, lower is better"], rows)),
  ];
}

function parametersOf({ fields, parameters }) {
  const short = (_, value) => (typeof value === "number" ? Number(value.toPrecision(6)) : value);
  const lines = Object.entries({ fields, ...parameters }).map(
    ([name, value]) => `${name}: ${JSON.stringify(value, short)}`,
  );
  return lines.join("\n");
}

function versionTable(name, { versions, active }, activate) {
  const rows = versions
    .toReversed()
    .map(({ version, created, family, threshold }) => [
      h("a", { href: pageOf("models", name, { version }), "aria-label": `Version ${version}` }, `v${version}`),
      version === active
        ? h("span.badge.normal", "Active")
        : h("button.small", { onclick: () => activate(version) }, version < active ? "Roll back" : "Activate"),
      moment(seconds(created)).slice(0, 16),
      family,
      number(threshold),
    ]);
  return table(["Version", "", "Made", "Family", "#Threshold"], rows);
}
