// How a model fits a file: a histogram, a scatter with contours, and each record's score.

import { scoreChart } from "../charts/points.js";
import { card, fill, h, legend, table } from "../dom.js";
import { TABLE_FORMS, columnsOf, dropZone, numberedColumns, readTable } from "../files.js";
import { counted, number } from "../format.js";
import { readingChoice } from "../reading-choice.js";
import { errorNotice, latestOnly } from "../tasks.js";
import { attemptPlainly, firstFault, rowNumber } from "../wording.js";
import { score } from "./density.js";
import { histogramCard, scatterCard } from "./shapes.js";

const MOST_FLAGS_LISTED = 5;

// The service keeps no records, so the file last used with each version is remembered here, for its charts.
const lastFiles = new Map();
const idOf = ({ name, version }) => `${name}/${version}`;

export const rememberFile = (model, { file, query }) => lastFiles.set(idOf(model), { file, query });

export function fitCharts(element, model, pageSignal) {
  let file;
  const notice = errorNotice();
  const charts = h("div.stack");
  const nextSignal = latestOnly(pageSignal);
  const reading = readingChoice(show);
  const hint = `${TABLE_FORMS}. It is scored, not learned.`;
  const zone = dropZone("Drop a file here to see it under this model", hint, (file) => take({ file }));
  element.append(charts, notice, zone, h("div.row.reading", reading.labels));

  function take(source) {
    file = source?.file;
    if (file) reading.offerFor(file, source.query);
    show();
  }

  /** With no file, or one that is refused, the density is drawn alone. */
  async function show() {
    const signal = nextSignal();
    let data;
    await attemptPlainly(notice, async () => {
      if (!file) return;
      const table = await readTable(file, reading.options(), signal, (width) => namesFor(model, width));
      data = await judged(model, table, signal);
      rememberFile(model, table);
    });
    if (signal.aborted) return;
    // The file's rows are of all segments, so one segment's density is drawn alone.
    const rows = model.keyValues ? undefined : data;
    const pair = [histogramCard(model, rows, signal), model.fields.length > 1 && scatterCard(model, rows, signal)];
    fill(charts, h("div.pair", pair), data && scoreCard(model, data, signal));
  }

  take(lastFiles.get(idOf(model)));
}

/** Bare arrays hold the model's fields, or all the columns that those were chosen from, under the names they had. */
function namesFor({ fields }, width) {
  if (width === fields.length) return fields;
  return fields.every((name) => /^x\d+$/.test(name)) ? null : numberedColumns(width);
}

/** The file's `columns` in the model's order, and what the model makes of each record. */
async function judged(model, table, signal) {
  const columns = await columnsOf(table, model.fields, signal);
  const query = { ...table.query, responsibilities: Boolean(model.parameters.weights && !model.by) };
  return { ...(await score(model, table.file, query, signal)), name: table.file.name, columns };
}

function scoreCard(model, data, signal) {
  const area = h("div.medium");
  const flagged = data.flags.flatMap((flag, index) => (flag ? [index] : []));
  // Each segment has its own threshold, so scores are drawn as their distance from it.
  const excess =
    data.thresholds && data.scores.map((score, at) => (score === null ? null : score - data.thresholds[at]));
  const drawn = excess ? { scores: excess, threshold: 0 } : data;
  const worst = flagged.toSorted((a, b) => drawn.scores[b] - drawn.scores[a]).slice(0, MOST_FLAGS_LISTED);
  const rows = worst.map((index) => [
    rowNumber(index),
    number(data.scores[index], 6),
    ...data.columns.map((column) => number(column[index], 10)),
  ]);
  const summary = `${number(flagged.length)} of ${counted(data.scores.length, "row")} in ${data.name} flagged`;
  const unscored = data.scores.filter((score) => score === null).length;
  scoreChart(area, { ...data, ...drawn, signal });
  return card(
    [h("h2", "Scores"), h("span.hint", summary)],
    area,
    legend([
      ["dot.group-0", "Row"],
      ["dot.flag", "Flagged"],
      ["line.flag", excess ? "Its segment's threshold, drawn at 0" : `Threshold ${number(data.threshold)}`],
    ]),
    rows.length > 0 && table(["Worst rows", "#Score", ...model.fields.map((name) => `#${name}`)], rows),
    unscored > 0 && h("p.hint", `Not scored: ${counted(unscored, "row")}. ${firstFault(data.errors)}`),
  );
}
