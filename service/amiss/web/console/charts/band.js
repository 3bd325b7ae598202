// One field over time inside its expected band, or the score, with flags, alerts and events marked.

import { h } from "../dom.js";
import { duration, moment, number, perUnit, recentMoment } from "../format.js";
import { axisUnit, written } from "../units.js";
import { drawnScore, scoreScale, xAxis, yAxis } from "./axes.js";
import { colour } from "./colours.js";
import { drawEvents, NAME_PIXELS } from "./events.js";
import { aheadInView, drawForecast, drawLimits } from "./forecast.js";
import { gapsIn } from "./gaps.js";
import { drawPeers, peersAt, peersInView } from "./peers.js";
import { line, plot } from "./plot.js";
import { extent, isWithin, padded, quantile } from "./ranges.js";

const DAY = 86400;
const MOST_POINTS_ON_A_THICK_LINE = 600;
const HALF_A_LABEL_PIXELS = 32;
const SHORTEST_TOUCH_PIXELS = 16;

/** `view` is what it shares with the others: see `timeline`. */
export function bandChart(parent, { name, heading = name, isScore = false, namesEvents }, view) {
  let series = { x: [], values: [], flags: [] };
  let hasNames = false;
  const readout = h("span.readout");
  const label = `Chart of ${name}. The left and right arrows step through its records.`;
  const area = h("div.plot.strip", { tabindex: 0, role: "img", "aria-label": label, onkeydown: stepByKey });
  const figure = h("figure", h("figcaption", h("h3", heading), readout), area);
  parent.append(figure);

  const values = (_, splits) => written(splits, axisUnit(series.unit));
  const ofField = { scale: { range: () => valueRange(series, view.range()) }, axis: yAxis({ values }) };
  const y = isScore ? scoreScale() : ofField;
  const size = (...given) => view.widen(y.axis.size(...given));
  const gaps = (chart, _series, _first, _last, missing) => gapsIn(chart, series, missing);
  const times = (chart, splits, _axis, _space, spacing) => timeLabels(chart, splits, spacing, view.utc);
  const edge = line("band-edge", { width: 1, gaps });
  const layers = [shadeEpisodes, drawPeers, drawBuckets, drawForecast, drawLimits];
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
      bind: { dblclick: () => () => view.choose(null) },
    },
    hooks: {
      setCursor: [showReadout],
      setSelect: [zoomToSelection],
      draw: [(chart) => drawEvents(chart, view.events, hasNames)],
    },
    under: (pen) => layers.forEach((layer) => layer(pen, series)),
    over: markRecords,
    padding: [() => (hasNames ? NAME_PIXELS : 8), 16, 0, 0],
  };
  const noData = options.series.map(() => []);
  const chart = plot(area, options, noData, view.signal);
  chart.over.onpointerdown = selectByTouch;

  function shadeEpisodes({ ctx, box, unit, x }) {
    const [shade, start] = ["episode", "flag"].map(colour);
    const episodes = series.episodes ?? view.episodes;
    for (const { from, to } of episodes) {
      ctx.fillStyle = shade;
      ctx.fillRect(x(from), box.top, x(to ?? view.present) - x(from), box.height);
      ctx.fillStyle = start;
      ctx.fillRect(Math.round(x(from)), box.top, unit, episodes.length > 30 ? 5 * unit : box.height);
    }
  }

  function drawBuckets({ ctx, unit, x, y }) {
    ctx.fillStyle = colour("bucket");
    for (const { from, to, least, most } of series.buckets?.filter(Boolean) ?? []) {
      const [left, right] = [from, to].map((time) => Math.round(x(time)));
      ctx.fillRect(left, y(most), Math.max(right - left, unit), Math.max(y(least) - y(most), unit));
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
      const bucket = series.buckets?.[at];
      for (const value of bucket ? [bucket.least, bucket.most] : [values[at]]) {
        const inside = !isScore && value >= series.low[at] && value <= series.high[at];
        if (value != null && !inside) dot(x(series.x[at]), y(value), outline ? 3.25 : 2, flag, outline);
      }
    }
  }

  function showReadout({ cursor }) {
    const at = cursor.idx ?? restingPlace(series.x, view);
    if (series.x[at] == null) return readout.replaceChildren();
    const bucket = series.buckets?.[at];
    const shown = [series.values[at], series.low?.[at], series.high?.[at], bucket?.least, bucket?.most];
    const [value, low, high, least, most] = written(shown, series.unit, series.unit ? 3 : 4);
    const time = bucket?.from ?? series.x[at];
    const when = view.timed ? (view.utc ? moment(time, true) : recentMoment(time)) : `record ${number(series.x[at])}`;
    const isMean = bucket && bucket.least < bucket.most;
    const after =
      perUnit(series.rate) +
      (isMean ? ` on average over ${duration(bucket.to - bucket.from)}, from ${least} to ${most}` : "");
    const band = series.low?.[at] == null ? "" : `${after || series.unit ? "," : ""} expected ${low} to ${high}`;
    const median = peersAt(series, series.x[at]);
    const peers = median == null ? "" : `, peers at ${written([median], series.unit, 3)[0]}`;
    readout.replaceChildren(h("span.when", when), h("b", value), after, band, peers);
  }

  /** uPlot follows only a mouse. A finger that moves up or down still scrolls the page. */
  function selectByTouch({ pointerType, offsetX: start }) {
    if (pointerType !== "touch") return;
    const { over } = chart;
    const place = (event) => Math.max(0, Math.min(event.offsetX, over.clientWidth));
    const selection = (end) => ({
      left: Math.min(start, end),
      width: Math.abs(end - start),
      top: 0,
      height: over.clientHeight,
    });
    over.onpointermove = (event) => chart.setSelect(selection(place(event)), false);
    over.onpointerup = over.onpointercancel = (event) => {
      over.onpointermove = over.onpointerup = over.onpointercancel = null;
      const isDrag = event.type === "pointerup" && Math.abs(place(event) - start) > SHORTEST_TOUCH_PIXELS;
      chart.setSelect(selection(isDrag ? place(event) : start), isDrag);
    };
  }

  function zoomToSelection({ select: { left, width } }) {
    const range = [left, left + width].map((position) => chart.posToVal(position, "x"));
    chart.setSelect({ width: 0, height: 0 }, false);
    if (width > 0 && range[1] - range[0] > 0.01) view.choose(range);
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
    // Buckets of history have no scores.
    figure.hidden = isScore && x.length > 0 && x.every((_, at) => series.buckets?.[at]);
    const visible = x.filter((at) => isWithin(view.range(), at)).length;
    chart.series.at(-1).width = visible > MOST_POINTS_ON_A_THICK_LINE ? 1 : 1.5;
    chart.setData(isScore ? [x, values.map(drawnScore)] : [x, high, low, values]);
    if (hasNames !== (namesEvents && view.events.length > 0)) {
      hasNames = !hasNames;
      chart.redraw(true, true);
    }
    showReadout(chart);
  }

  return { draw, realign: () => chart.redraw(true, true) };
}

/** The position of the record that is read out while there is no cursor. */
function restingPlace(xs, { focus, range }) {
  if (focus === null) return xs.findLastIndex((x) => isWithin(range(), x));
  const distance = (at) => Math.abs(xs[at] - focus);
  return xs.reduce((nearest, _, at) => (distance(at) < distance(nearest) ? at : nearest), 0);
}

/** The visible values decide the range. A band that is far wider than usual may run off the chart. */
function valueRange(series, xRange) {
  const overlaps = (bucket) => bucket && bucket.to > xRange[0] && bucket.from < xRange[1];
  const visible = (list = []) =>
    list.filter((_, at) => isWithin(xRange, series.x[at]) || overlaps(series.buckets?.[at]));
  const [means, low, high, buckets] = [series.values, series.low, series.high, series.buckets].map(visible);
  const values = [...means, ...buckets.flatMap((bucket) => [bucket?.least, bucket?.most])];
  const widths = high.map((top, at) => top - low[at]).filter((width) => width > 0);
  const [least, most] = extent(values);
  const room = Math.max(most - least, quantile(widths, 0.5) ?? 0);
  const [bottom, top] = extent(values, low, high);
  const { band, limits } = aheadInView(series, xRange);
  const peers = peersInView(series, xRange);
  const near = limits.filter((limit) => band.length || isWithin([least - 2 * room, most + 2 * room], limit));
  return padded(extent([Math.max(bottom, least - room), Math.min(top, most + room)], band, near, peers));
}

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
