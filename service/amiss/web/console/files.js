// Files that people choose or drop. The service reads them; the console only names their type.

import { call } from "./api.js";
import { h } from "./dom.js";

const RECORDS = {
  csv: "text/csv",
  tsv: "text/csv",
  txt: "text/csv",
  json: "application/json",
  ndjson: "application/x-ndjson",
  jsonl: "application/x-ndjson",
};
const PICTURES = { png: "image/png", bmp: "image/bmp" };

/** Calls `onFile` with a `File` whose type is one that the service knows. */
export function dropZone(prompt, hint, onFile, { pictures = false } = {}) {
  const types = { ...RECORDS, ...(pictures && PICTURES) };
  const take = ([file]) => {
    if (!file) return;
    const type = types[file.name.split(".").pop().toLowerCase()] ?? (file.type || RECORDS.csv);
    onFile(new File([file], file.name, { type }));
    input.value = "";
  };
  const accept = Object.keys(types).map((suffix) => `.${suffix}`);
  const input = h("input", { type: "file", accept, onchange: () => take(input.files) });
  const drag = (event) => {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  };
  const zone = h(
    "label.drop",
    { ondragover: drag, ondragleave: drag, ondrop: drag },
    input,
    h("b", prompt),
    h("span.hint", hint),
  );
  return zone;
}

/** The file's numbers as `fields` and their `columns`, with null for what is missing or bad. */
export async function readColumns(file, query, signal) {
  const { records, ...read } = await call("POST", "v1/records/read", { body: file, query, signal });
  return {
    ...read,
    size: records.length,
    columns: read.fields.map((_, at) => records.map((row) => row?.[at] ?? null)),
  };
}
