// One field over time inside its expected band, or the score, with flags and alerts marked.

import { h } from "../dom.js";
import { moment, number, numbers } from "../format.js";
import { drawnScore, scoreScale, xAxis, yAxis } from "./axes.js";
import { colour } from "./colours.js";
import { line, plot } from "./plot.js";
import { extent, padded } from "./ranges.js";

const DAY = 86400;
const MOST_POINTS_ON_A_THICK_LINE = 600;
const HALF_A_LABEL_PIXELS = 32;

/** Without a `name` it is the chart of the score. `view` is what it shares with the others: see `timeline`. */
export function bandChart(parent, name, view) {
  let series = { x: [], values: [], flags: [] };
  const isScore = name === null;
  const title = name ?? "Score";
  const readout = h("span.readout");
  const label = `Chart of ${title}. The left and right arrows step through its records.`;
  const area = h("div.plot.strip", { tabindex: 0, role: "img", "aria-label": label, onkeydown: stepByKey });
  parent.append(h("figure", h("figcaption", h("h3", title), readout), area));

  const y = isScore ? scoreScale() : { scale: { range: () => valueRange(series, view.range()) }, axis: yAxis() };
  const size = (...given) => view.widen(y.axis.size(...given));
  const gaps = (chart, _series, _first, _last, missing) => gapsIn(chart, series.x, missing);
  const times = (chart, splits, _axis, _space, spacing) => timeLabels(chart, splits, spacing, view.utc);
  const edge = line("band-edge", { width: 1, gaps });
  const options = {
    scales: { x: { time: view.timed, range: view.range }, y: y.scale },
    axes: [xAxis(view.timed ? { values: times, ...(view.utc && { splits: utcTicks }) } : {}), { ...y.axis, size }],
    series: isScore ? [{}, line("muted", { gaps })] : [{}, edge, edge, line("accent", { gaps })],
    bands: isScore ? [] : [{ series: [1, 2], fill: () => colour("band") }],
    cursor: {
      y: false,
      points: { show: false },
      sync: { key: view.sync, filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
      drag: { setScale: false, dist: 4 },
      bind: { dblclick: () => () => view.zoom(null) },
    },
    hooks: { setCursor: [showReadout], setSelect: [zoomToSelection] },
    under: shadeEpisodes,
    over: markRecords,
  };
  const noData = options.series.map(() => []);
  const chart = plot(area, options, noData, view.signal);

  function shadeEpisodes({ ctx, box, unit, x }) {
    const [shade, start] = ["episode", "flag"].map(colour);
    for (const { from, to } of view.episodes) {
      ctx.fillStyle = shade;
      ctx.fillRect(x(from), box.top, x(to ?? view.whole[1]) - x(from), box.height);
      ctx.fillStyle = start;
      ctx.fillRect(Math.round(x(from)), box.top, unit, view.episodes.length > 30 ? 5 * unit : box.height);
    }
  }

  /** A flag is the whole record's. It is drawn on the score, and on each field that left its band. */
  function markRecords({ x, y, dot, unit }) {
    const values = chart.data.at(-1);
    const [flag, surface, accent] = ["flag", "surface", "accent"].map(colour);
    values.forEach((value, at) => {
      const alone = value != null && values[at - 1] == null && values[at + 1] == null;
      if (alone) dot(x(series.x[at]), y(value), 1.5, accent);
    });
    // Outlines that overlap would wipe each other's dots out.
    const isApart = (at, nth) => nth === 0 || x(series.x[at]) - x(series.x[series.flags[nth - 1]]) > 3 * unit;
    const crowded = series.flags.length - series.flags.filter(isApart).length;
    const outline = series.flags.length < 100 && crowded < 20 ? surface : null;
    for (const at of series.flags) {
      const inside = !isScore && values[at] >= series.low[at] && values[at] <= series.high[at];
      if (values[at] != null && !inside) dot(x(series.x[at]), y(values[at]), outline ? 3.25 : 2, flag, outline);
    }
  }

  function showReadout({ cursor }) {
    const at = cursor.idx ?? restingPlace(series.x, view);
    if (series.x[at] == null) return readout.replaceChildren();
    const [value, low, high] = numbers([series.values[at], series.low?.[at], series.high?.[at]]);
    const when = view.timed ? moment(series.x[at], view.utc) : `record ${number(series.x[at])}`;
    const band = series.low?.[at] == null ? "" : `${series.unit ? "," : ""} expected ${low} to ${high}`;
    readout.replaceChildren(h("span.when", when), h("b", value), series.unit ?? "", band);
  }

  function zoomToSelection({ select: { left, width } }) {
    const range = [left, left + width].map((position) => chart.posToVal(position, "x"));
    chart.setSelect({ width: 0, height: 0 }, false);
    if (width > 0 && range[1] - range[0] > 0.01) view.zoom(range);
  }

  function stepByKey(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key] * (event.shiftKey ? 10 : 1);
    if (!by) return;
    const [first, last] = chart.series[0].idxs;
    const at = Math.max(first, Math.min((chart.cursor.idx ?? last) + by, last));
    chart.setCursor({ left: chart.valToPos(series.x[at], "x"), top: 0 }, true, true);
    event.preventDefault();
  }

  function draw(fresh = series) {
    series = fresh;
    const { x, values, low, high } = series;
    const visible = x.filter((at) => isWithin(view.range(), at)).length;
    chart.series.at(-1).width = visible > MOST_POINTS_ON_A_THICK_LINE ? 1 : 1.5;
    chart.setData(isScore ? [x, values.map(drawnScore)] : [x, high, low, values]);
    showReadout(chart);
  }

  return { draw, realign: () => chart.redraw(true, true) };
}

const isWithin = ([first, last], x) => x >= first && x <= last;

/** The position of the record that is read out while there is no cursor. */
function restingPlace(xs, { focus, range }) {
  if (focus === null) return xs.findLastIndex((x) => isWithin(range(), x));
  const distance = (at) => Math.abs(xs[at] - focus);
  return xs.reduce((nearest, _, at) => (distance(at) < distance(nearest) ? at : nearest), 0);
}

/** The visible values decide the range. A band that is far wider than usual may run off the chart. */
function valueRange(series, xRange) {
  const visible = (list = []) => list.filter((_, at) => isWithin(xRange, series.x[at]));
  const [values, low, high] = [series.values, series.low, series.high].map(visible);
  const widths = high.map((top, at) => top - low[at]).filter((width) => width > 0);
  const [least, most] = extent(values);
  const room = Math.max(most - least, quantile(widths, 0.5) ?? 0);
  const [bottom, top] = extent(values, low, high);
  return padded([Math.max(bottom, least - room), Math.min(top, most + room)]);
}

/** Where the line breaks, in pixels: at `missing` values, and at pauses that are far longer than the usual ones. */
function gapsIn(chart, xs, missing) {
  const steps = xs.slice(1).map((x, at) => x - xs[at]);
  const longest = 10 * quantile(steps, 0.9);
  // Thinned records are far apart too, but then so are several of their neighbours.
  const stepsNear = (at) => steps.slice(Math.max(at - 4, 0), at + 5).toSorted((a, b) => b - a);
  const isPause = (step, at) => longest && step > longest && !(stepsNear(at)[2] > step / 6);
  const pauses = steps.flatMap((step, at) => (isPause(step, at) ? [xs.slice(at, at + 2)] : []));
  const pixels = pauses.map((ends) => ends.map((x) => chart.valToPos(x, "x", true)));
  // A gap of a few pixels would hide the lone peak beside it.
  return [...missing, ...pixels.filter(([from, to]) => to - from > 12)].sort((a, b) => a[0] - b[0]);
}

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];

/** uPlot's own ticks go by the viewer's clocks, and are an hour out in UTC from a day on which those change. */
function utcTicks(_chart, _axis, from, to, spacing) {
  const first = Math.ceil(from / spacing);
  return Array.from({ length: Math.floor(to / spacing) - first + 1 }, (_, at) => (first + at) * spacing);
}

/** `spacing` is the seconds between `times`. Midnight is labelled with its date. */
function timeLabels(chart, times, spacing, utc) {
  return times.map((time) => {
    const cutOff = chart.valToPos(time, "x", true) / uPlot.pxRatio + HALF_A_LABEL_PIXELS > chart.width;
    if (cutOff) return null;
    const [date, clock] = moment(time, utc).split(" ");
    if (spacing < 1) return `${clock.slice(3)}${(Math.abs(time) % 1).toFixed(3).slice(1)}`;
    return spacing >= DAY || clock === "00:00:00" ? date : clock.slice(0, spacing < 60 ? 8 : 5);
  });
}
