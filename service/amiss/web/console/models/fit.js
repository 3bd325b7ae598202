// How a model fits a file: a histogram, a scatter with contours, and each record's score.

import { GROUP_COLOURS, colour, groupSwatch } from "../charts/colours.js";
import { strokeContour } from "../charts/contours.js";
import { histogram } from "../charts/histogram.js";
import { scatter, scoreChart } from "../charts/points.js";
import { axisChoices } from "../controls.js";
import { card, fill, h, legend, table } from "../dom.js";
import { dropZone, readColumns } from "../files.js";
import { counted, number } from "../format.js";
import { attempt, errorNotice, latestOnly } from "../tasks.js";
import { comparison, densities, grid, rangeOf, score, scoreGrid } from "./density.js";
import { lastFiles } from "./training.js";

const COMPARED = { gamma: { colour: "group-1", dash: [7, 4] }, normal: { colour: "group-2", dash: [2, 4] } };
const CURVE_POINTS = 300;
const CONTOUR_POINTS = 90;
const CONTOUR_SHARES = [0.5, 0.9, 0.99];
const MOST_FLAGS_LISTED = 5;

export function fitCharts(element, model, pageSignal) {
  const notice = errorNotice();
  const charts = h("div.stack");
  const nextSignal = latestOnly(pageSignal);
  const zone = dropZone("Drop a CSV here to see it under this model", "It is scored, not learned", (file) =>
    show({ file }),
  );
  element.append(charts, notice, zone);

  /** With no file, or one that is refused, the density is drawn alone. */
  async function show(source) {
    const signal = nextSignal();
    let data;
    await attempt(notice, async () => {
      if (!source) return;
      data = await judged(model, source, signal);
      lastFiles.set(model.name, source);
    });
    if (signal.aborted) return;
    const pair = [histogramCard(model, data, signal), model.fields.length > 1 && scatterCard(model, data, signal)];
    fill(charts, h("div.pair", pair), data && scoreCard(model, data, signal));
  }

  show(lastFiles.get(model.name));
}

/** The file's `columns` in the model's order, and what the model makes of each record. */
async function judged(model, { file, decimal }, signal) {
  const verdicts = await score(model, file, { decimal, responsibilities: Boolean(model.parameters.weights) }, signal);
  // A list in a query string cannot hold a name with a comma, but such a field may be read without being named.
  const fields = model.fields.some((name) => name.includes(",")) ? null : model.fields;
  const read = await readColumns(file, { decimal, fields }, signal);
  return { ...verdicts, name: file.name, columns: model.fields.map((name) => read.columns[read.fields.indexOf(name)]) };
}

/** A card whose `draw` is called now, and again whenever one of its fields is changed. */
function chartCard(title, labels, model, pageSignal, draw) {
  const notice = errorNotice();
  const area = h("div.tall");
  const caption = h("div.stack");
  const nextSignal = latestOnly(pageSignal);
  const redraw = (chosen) => attempt(notice, () => draw({ chosen, area, caption, signal: nextSignal() }));
  return card([h("h2", title), axisChoices(labels, model.fields, redraw)], notice, area, caption);
}

function histogramCard(model, data, pageSignal) {
  return chartCard("Distribution", ["Field"], model, pageSignal, async ({ chosen: [at], area, caption, signal }) => {
    const name = model.fields[at];
    const column = data?.columns[at] ?? [];
    const values = column.filter((value) => value != null);
    const range = await rangeOf(model, name, values, signal);
    const xs = grid(range, CURVE_POINTS);
    const own = {
      label: `This model (${model.family})`,
      colour: "accent",
      densities: await densities(model, name, xs, signal),
    };
    const usual = column.filter((value, index) => value != null && !data.flags[index]);
    const { curves: others, notes } = await comparedCurves(model, usual, xs, signal);
    const curves = [own, ...others];
    histogram(area, { name, values, xs, curves, signal });
    const marks = curves.map((curve) => [`line.${curve.colour}${curve.dash ? ".dashed" : ""}`, curve.label]);
    fill(caption, legend([data && ["bar", "Records"], ...marks]), notes, farOutNote([values], [range], "not drawn"));
  });
}

/** The other families' curves, and a note for each that cannot be fitted to the values. */
async function comparedCurves(model, values, xs, signal) {
  const families = values.length ? Object.keys(COMPARED).filter((family) => family !== model.family) : [];
  const fits = await Promise.allSettled(families.map((family) => comparison(family, values, xs, signal)));
  const curves = [];
  const notes = [];
  fits.forEach(({ value, reason }, at) => {
    const family = families[at];
    if (reason) notes.push(h("p.hint", `No ${family} curve: ${reason.message}`));
    else curves.push({ label: family, densities: value, ...COMPARED[family] });
  });
  return { curves, notes };
}

function scatterCard(model, data, pageSignal) {
  return chartCard("Two fields", ["Across", "Up"], model, pageSignal, async ({ chosen, area, caption, signal }) => {
    const names = chosen.map((at) => model.fields[at]);
    const points = chosen.map((at) => data?.columns[at] ?? []);
    const ranges = await Promise.all(names.map((name, axis) => rangeOf(model, name, points[axis], signal)));
    const [xs, ys] = ranges.map((range) => grid(range, CONTOUR_POINTS));
    const records = ys.flatMap((y) => xs.map((x) => [x, y]));
    const cells = await scoreGrid(model, names, records, signal);
    const rarity = (chance) => -Math.log(Math.max(chance, 1e-300));
    const heights = cells.p_values.map(rarity);
    const over = (pen) => {
      Object.assign(pen.ctx, { strokeStyle: colour("contour"), lineWidth: pen.unit, lineCap: "round" });
      for (const share of CONTOUR_SHARES) strokeContour(pen, xs, ys, heights, rarity(1 - share));
      Object.assign(pen.ctx, { strokeStyle: colour("flag"), lineWidth: 1.5 * pen.unit });
      strokeContour(pen, xs, ys, heights, rarity(model.false_alarm_rate));
    };
    scatter(area, { names, ranges, points, groups: data?.components, flags: data?.flags, over, signal });
    const weights = data?.components ? model.parameters.weights.slice(0, GROUP_COLOURS) : [];
    const marks = [
      ...weights.map((weight, group) => [groupSwatch(group), `Component ${group} (${number(100 * weight, 2)}%)`]),
      data && ["dot.flag", "Flagged"],
      ["line.contour", `Holds ${CONTOUR_SHARES.map((share) => `${100 * share}%`).join(", ")}`],
      ["line.flag", model.fields.length > 2 ? "Threshold, on these two alone" : "Threshold"],
    ];
    fill(caption, legend(marks), farOutNote(points, ranges, "drawn on the edge"));
  });
}

function farOutNote(columns, ranges, fate) {
  const isOut = (index) =>
    ranges.some(([low, high], axis) => columns[axis][index] < low || columns[axis][index] > high);
  const isWhole = (index) => columns.every((column) => column[index] != null);
  const count = [...columns[0].keys()].filter(isWhole).filter(isOut).length;
  return count > 0 && h("p.hint", `Far out, and ${fate}: ${counted(count, "record")}.`);
}

function scoreCard(model, data, signal) {
  const area = h("div.medium");
  const flagged = data.flags.flatMap((flag, index) => (flag ? [index] : []));
  const worst = flagged.toSorted((a, b) => data.scores[b] - data.scores[a]).slice(0, MOST_FLAGS_LISTED);
  const rows = worst.map((index) => [
    number(index),
    ...[data.scores, ...data.columns].map((column) => number(column[index], 6)),
  ]);
  const summary = `${number(flagged.length)} of ${counted(data.scores.length, "record")} in ${data.name} flagged`;
  const [error] = data.errors;
  scoreChart(area, { ...data, signal });
  return card(
    [h("h2", "Scores"), h("span.hint", summary)],
    area,
    legend([
      ["dot.group-0", "Record"],
      ["dot.flag", "Flagged"],
      ["line.flag", `Threshold ${number(data.threshold)}`],
    ]),
    rows.length > 0 && table(["Worst records", "#Score", ...model.fields.map((name) => `#${name}`)], rows),
    error &&
      h("p.hint", `Not scored: ${counted(data.errors.length, "record")}. Record ${error.index}: ${error.message}`),
  );
}
