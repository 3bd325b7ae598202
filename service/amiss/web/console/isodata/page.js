// ISODATA on a picture or a file of points.

import { runJob } from "../api.js";
import { decimalChoice, fieldChoice, menu } from "../controls.js";
import { card, fill, h } from "../dom.js";
import { dropZone, readColumns } from "../files.js";
import { attempt, errorNotice, latestOnly } from "../tasks.js";
import { showClusters } from "./clusters.js";

const SPIRAL_THRESHOLD = 0.12;

export async function isodataPage({ root, signal }) {
  let source; // The file. For one of records, its columns and the choice among them are added once it has been read.
  const nextRun = latestOnly(signal);
  const nextDrawing = latestOnly(signal);
  const notice = errorNotice();
  const progress = h("progress", { hidden: true });
  const about = h("div.stack");
  const result = h("div.stack");
  const input = (name, more) => h("input", { name, type: "number", min: 0, ...more });
  const forPictures = h("label", "Sample size", input("sample", { value: 1000 }));
  const forRecords = [
    h("label", "Scaling", menu({ name: "normalize" }, ["none", "minmax", "standard"])),
    decimalChoice(() => take(source.file)),
  ];
  const form = h(
    "form.stack",
    { onsubmit: cluster },
    about,
    h(
      "div.fields",
      forPictures,
      h("label", "Threshold", input("threshold", { step: "any", placeholder: "Automatic" })),
      forRecords,
    ),
    h(
      "p.hint",
      "No point ends farther than the threshold from its centre. Leave it empty to let ISODATA count the clusters.",
    ),
    h("div.row", h("button.primary", "Cluster"), progress),
  );
  const zone = dropZone("Drop a picture or a CSV", "PNG or BMP: its dark pixels are the points", take, {
    pictures: true,
  });
  const example = h("button", { type: "button", onclick: takeSpiral }, "Use the spiral");
  const controls = card("Points", zone, example, form);
  root.append(h("h1", "ISODATA"), h("div.columns", h("div.first", controls), h("div.wide.stack", notice, result)));

  function takeSpiral() {
    return attempt(notice, async () => {
      const picture = await (await fetch("console/spiral.png", { signal })).blob();
      take(new File([picture], "spiral.png", { type: picture.type }), SPIRAL_THRESHOLD);
    });
  }

  function take(file, threshold = "") {
    const isPicture = file.type.startsWith("image/");
    if (file !== source?.file) form.elements.threshold.value = threshold;
    source = { file, isPicture };
    offer(forPictures, isPicture);
    for (const label of forRecords) offer(label, !isPicture);
    nextDrawing();
    fill(result);
    fill(about, h("b.name", file.name));
    cluster();
  }

  function cluster(event) {
    event?.preventDefault();
    const signal = nextRun();
    const query = Object.fromEntries(new FormData(form));
    const { file, isPicture } = source;
    progress.hidden = true;
    attempt(notice, async () => {
      if (!isPicture && !source.read) {
        source.read = await readColumns(file, { decimal: query.decimal }, signal);
        source.fields = fieldChoice(source.read.fields);
        about.append(source.fields.element);
      }
      const options = { body: file, query: { ...query, fields: source.fields?.chosen() }, signal };
      const found = await runJob("v1/cluster/isodata", options, progress);
      const picture = isPicture && (await createImageBitmap(file));
      const column = (name, at) =>
        isPicture ? found.points.map((point) => point[at]) : source.read.columns[source.read.fields.indexOf(name)];
      signal.throwIfAborted();
      showClusters(result, found, found.fields.map(column), picture, nextDrawing());
    });
  }

  await takeSpiral();
}

/** A control that is not offered is left out of the form's data too. */
function offer(label, offered) {
  label.hidden = !offered;
  label.control.disabled = !offered;
}
