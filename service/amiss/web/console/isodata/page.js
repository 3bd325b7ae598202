// ISODATA on a picture or a file of points.

import { countBox, menu, offer } from "../controls.js";
import { card, fill, h } from "../dom.js";
import { fieldChoice } from "../field-choice.js";
import { TABLE_FORMS, columnsOf, dropZone, isPicture, nameList, readTable } from "../files.js";
import { followJob, startJob } from "../jobs.js";
import { readingChoice } from "../reading-choice.js";
import { errorNotice, latestOnly } from "../tasks.js";
import { attemptPlainly } from "../wording.js";
import { showClusters } from "./clusters.js";
import { PICTURE, SCALINGS } from "./units.js";

const SPIRAL_THRESHOLD = 0.12;

// It outlives a visit, so that a clustering goes on while another page is shown, and is there on return.
let workbench;

export function isodataPage({ root }) {
  workbench ??= newWorkbench();
  root.append(h("h1", "ISODATA"), workbench);
}

function newWorkbench() {
  let source; // The `file`. One of records has a choice of `fields`, and its `table` once it has been read.
  const nextRun = latestOnly();
  const notice = errorNotice();
  const progress = h("span.row.progress");
  const about = h("div");
  const result = h("div.stack");
  const explanation = h("p.hint");
  // Each chooses its own algorithm, so typing in one empties the other.
  const count = countBox("Clusters", "clusters", { oninput: () => (threshold.control.value = "") });
  const threshold = countBox("Threshold", "threshold", {
    min: 0,
    step: "any",
    oninput: () => (count.control.value = ""),
  });
  const sample = countBox("Sample size", "sample", { value: 1000 });
  const scalings = Object.entries(SCALINGS).map(([name, { label }]) => [name, label]);
  const normalize = h("label", "Scaling", menu({ name: "normalize", onchange: explain }, scalings));
  const reading = readingChoice(() => {
    source.table = null;
    cluster();
  });
  const form = h(
    "form.stack",
    { onsubmit: cluster },
    about,
    h("div.fields", count, threshold, sample, normalize, reading.labels),
    explanation,
    h("div.row", h("button.primary", "Cluster"), progress),
  );
  const forms = `PNG or BMP, whose dark pixels are the points; or ${TABLE_FORMS}`;
  const zone = dropZone("Drop a picture or a table", forms, take, { pictures: true });
  const example = h("button", { type: "button", onclick: takeSpiral }, "Use the spiral");
  const scaling = () => (source.fields ? SCALINGS[normalize.control.value] : PICTURE);

  function explain() {
    explanation.textContent =
      `Give the number of clusters, or a threshold in ${scaling().units}: no point ends farther than that from its ` +
      "centre. With neither, ISODATA counts the clusters.";
  }

  function takeSpiral() {
    attemptPlainly(notice, async () => {
      const before = source;
      const picture = await (await fetch("console/spiral.png")).blob();
      if (source === before) take(new File([picture], "spiral.png", { type: picture.type }), SPIRAL_THRESHOLD);
    });
  }

  function take(file, distance = "") {
    source = { file, fields: isPicture(file) ? null : fieldChoice(file) };
    threshold.control.value = distance;
    count.control.value = "";
    offer(sample, isPicture(file));
    offer(normalize, !isPicture(file));
    reading.offerFor(file);
    fill(about, source.fields?.element ?? h("b.name", file.name));
    explain();
    cluster();
  }

  function cluster(event) {
    event?.preventDefault();
    const signal = nextRun();
    const options = Object.fromEntries(new FormData(form));
    const run = async (file, query) =>
      followJob(
        await startJob("v1/cluster/isodata", { body: file, query: { ...options, ...query }, signal }),
        progress,
        signal,
      );
    // A result never stays beside controls, or an error, that are not its own.
    fill(result);
    notice.textContent = "";
    attemptPlainly(notice, async () => {
      if (options.threshold && !(options.threshold > 0)) throw new Error("The threshold must be above 0.");
      const asked = { file: source.file, scaling: scaling() };
      const found = await (source.fields ? ofTable(source, reading.options(), run, signal) : ofPicture(source, run));
      signal.throwIfAborted();
      showClusters(result, { ...asked, ...found }, signal);
    });
  }

  takeSpiral();
  return h("div.columns", h("div.first", card("Points", zone, example, form)), h("div.wide.stack", notice, result));
}

async function ofPicture({ file }, run) {
  const found = await run(file);
  const columns = found.fields.map((_, at) => found.points.map((point) => point[at]));
  return { found, columns, picture: await createImageBitmap(file) };
}

async function ofTable(source, options, run, signal) {
  if (!source.table) {
    source.table = await readTable(source.file, options, signal);
    source.fields.show(source.table);
  }
  const { file, table, fields } = source;
  const only = fields.chosen();
  const found = await run(file, { ...table.query, only: nameList(only), skip_incomplete: true });
  // Clustering may take a coordinate that training would leave out as a row number.
  if (!only) fields.show(table, found.fields);
  const isClustered = (at) => found.labels[at] !== null;
  const columns = await columnsOf(table, found.fields, signal);
  return { found, source: table, columns: columns.map((all) => all.map((each, at) => (isClustered(at) ? each : null))) };
}
