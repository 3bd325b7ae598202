// Files that people choose, drop or save. The service reads them; the console only names their type.

import { call } from "./api.js";
import { h } from "./dom.js";

const RECORDS = {
  csv: "text/csv",
  tsv: "text/csv",
  txt: "text/csv",
  log: "text/csv",
  json: "application/json",
  ndjson: "application/x-ndjson",
  jsonl: "application/x-ndjson",
  parquet: "application/vnd.apache.parquet",
};
const WORKBOOKS = {
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  xls: "application/vnd.ms-excel",
  ods: "application/vnd.oasis.opendocument.spreadsheet",
};
const PICTURES = { png: "image/png", bmp: "image/bmp" };
const TYPES = { ...RECORDS, ...WORKBOOKS, ...PICTURES };

export const TABLE_FORMS = "CSV, a workbook, Parquet, JSON or NDJSON";
export const isPicture = (file) => Object.values(PICTURES).includes(file.type);
export const isWorkbook = (file) => Object.values(WORKBOOKS).includes(file.type);

/** Calls `onFile` with a `File` whose type is one that the service knows. */
export function dropZone(prompt, hint, onFile, { pictures = false } = {}) {
  const take = ([file]) => {
    if (!file) return;
    const type = TYPES[file.name.split(".").pop().toLowerCase()] ?? RECORDS.csv;
    onFile(new File([file], file.name, { type }));
    input.value = "";
  };
  const accept = Object.keys(TYPES)
    .filter((suffix) => pictures || !(suffix in PICTURES))
    .map((suffix) => `.${suffix}`);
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

/** A list of names for a query string. As JSON, a name may hold a comma. */
export const nameList = (names) => names && JSON.stringify(names);

const columnName = (position) => `column ${position + 1}`;

export const numberedColumns = (width) => Array.from({ length: width }, (_, at) => columnName(at));

/**
 * The service's reading of a file: the `fields` that it would learn, what is `left_out`, and the `errors`.
 * `query` makes other calls read the file alike. Columns that have no names get them from `namesFor(width)`.
 */
export async function readTable(file, options, signal, namesFor = numberedColumns) {
  const named = (names) => read(file, { ...options, fields: nameList(names) }, signal);
  const table = await read(file, options, signal).catch(async (error) => {
    const width = Number(/^the CSV has no header; .* its (\d+) column/.exec(error.message)?.[1]);
    if (width) {
      const found = await named(namesFor(width) ?? Array.from({ length: width }, (_, at) => `x${at}`));
      return { ...found, chosen: ["It has no header, so its first row counts as data.", ...found.chosen] };
    }
    // A file that cannot be read cannot have its columns named either, and the service calls them x0, x1 and so on.
    if (!/'x0'/.test(error.message)) throw error;
    throw Object.assign(error, { message: error.message.replace(/'x(\d+)'/g, (_, at) => `'${columnName(+at)}'`) });
  });
  if (table.named) return table;
  const names = namesFor(table.fields.length + table.ignored_fields.length);
  return names ? named(names) : table;
}

/** The names of all the file's `columns`, and for each the texts of its `cells`. */
export const cellsOf = (table) => read(table.file, { ...table.query, cells: true });

/** The numbers of the named fields, a list for each, with null for what is missing or bad. */
export async function columnsOf(table, names, signal) {
  const isRead = names.every((name) => table.fields.includes(name));
  const { records } = isRead ? table : await read(table.file, { ...table.query, only: nameList(names) }, signal);
  const places = names.map((name, at) => (isRead ? table.fields.indexOf(name) : at));
  return places.map((at) => records.map((row) => row?.[at] ?? null));
}

async function read(file, query, signal) {
  return { file, query, ...(await call("POST", "v1/records/read", { body: file, query, signal })) };
}

export const stemOf = (file) => file.name.replace(/\.\w+$/, "");

/** A button that saves what `contents` gives as a file. If that can fail, `attempt` runs it and shows why. */
export function downloadButton(label, name, contents, attempt = (work) => work()) {
  async function save() {
    const href = URL.createObjectURL(new Blob([await contents()]));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return h("button.small", { type: "button", onclick: () => attempt(save) }, label);
}

/** The byte-order mark tells a spreadsheet that it is UTF-8. A name that the header has already gets a number. */
export function csvOf(header, rows) {
  const taken = new Set();
  const names = header.map((name) => {
    let free = name;
    for (let count = 2; taken.has(free.toLowerCase()); count++) free = `${name} ${count}`;
    taken.add(free.toLowerCase());
    return free;
  });
  return `\ufeff${[names, ...rows].map((row) => row.map(csvCell).join()).join("\r\n")}\r\n`;
}

function csvCell(value) {
  let text = String(value ?? "");
  // A spreadsheet would run a text that starts like a formula. A number with a sign is none.
  if (/^[=+\-@\t\r]/.test(text) && !/^[+-](?:[\d.,]+(?:e[+-]?\d+)? ?[%°a-z]*)?$/i.test(text)) text = `'${text}`;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
