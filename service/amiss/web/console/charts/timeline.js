// Charts over time, one below the other: the fields of one key and its score, or the suspects of an incident.

import { h, legend } from "../dom.js";
import { bandChart } from "./band.js";
import { extent, padded } from "./ranges.js";

/** The charts of one key: each of `names`, and the score. */
export const chartsOfKey = (names) => [...names.map((name) => ({ name })), { name: "Score", isScore: true }];

/**
 * Fills `element` with `charts`, which share their cursor and their zoom. Each has a `name`, and perhaps a `heading` to
 * show in its place. `onZoom` is told of the range that the user drags over, or of null when they leave it.
 *
 * `show` takes `{series, episodes, events, focus, span}`, with a series for each chart. A series has `x`, `values`, the
 * positions of its `flags` and, but for the score, `low` and `high`. It may have a `unit` and a `rate`, `episodes` of its
 * own, and `buckets`: by position, the `{from, to, least, most}` of a point that is the mean of many records.
 * It may have `limits`, a `{ceiling, floor}`, and a `forecast` with its own `x`, `expected`, `low` and `high`.
 * Its `peers` have their own `x`, `median`, `low` and `high`.
 * An episode runs `from` one x `to` another, or to null while it is open. An event has an `x` and a `text`.
 * `span` is a range of x to show even where it has no records.
 * `x` is in Unix seconds if `timed`, and is otherwise the record's number.
 */
export function timeline(element, { charts: wanted, timed, utc = false, hint = "Drag to zoom", onZoom, signal }) {
  let zoomed = null;
  let margin = 0;
  const view = {
    timed,
    utc,
    signal,
    whole: [0, 1],
    present: 1,
    range: () => zoomed ?? view.whole,
    episodes: [],
    events: [],
    focus: null,
    choose,
    widen,
    sync: `${Math.random()}`,
  };
  const showAll = h("button.small", { type: "button", hidden: true, onclick: () => choose(null) }, "Show all");
  const advice = h("span.hint", hint);
  const marks = legend([
    ["line", "Value"],
    ["band", "Expected"],
    ["dot.flag", "Flag"],
    ["episode", "Alert"],
    ["peers", "Peers"],
    ["bucket", "Least to most"],
    ["event", "Event"],
  ]);
  const [peersMark, bucketMark, eventMark] = [...marks.children].slice(-3);
  element.replaceChildren(h("div.row.spread.chart-tools", marks, advice, showAll));
  const charts = wanted.map((chart, at) => bandChart(element, { ...chart, namesEvents: at === 0 }, view));

  /** Without a cursor, each chart's heading shows the record nearest to `focus`, or else the last in view. */
  function zoom(range, focus = null) {
    zoomed = range;
    view.focus = focus;
    showAll.hidden = !range;
    advice.hidden = !showAll.hidden;
    for (const chart of charts) chart.draw();
  }

  function choose(range) {
    zoom(range);
    onZoom?.(range);
  }

  /** Long numbers widen one chart's axis, and the others follow, so that their times line up. */
  function widen(needed) {
    if (needed > margin) {
      margin = needed;
      requestAnimationFrame(() => {
        if (!signal.aborted) for (const chart of charts) chart.realign();
      });
    }
    return margin;
  }

  function show({ series, episodes = [], events = [], focus = view.focus, span = [] }) {
    const ends = ({ x, buckets }) => [buckets?.[0]?.from ?? x[0], x.at(-1)];
    const [first, present] = extent(span, ...series.map(ends));
    const last = Math.max(present, ...series.map(({ forecast }) => forecast?.x.at(-1) ?? present));
    view.whole = last > first ? padded([first, last], 0.004) : [first - 1, last + 1];
    Object.assign(view, { episodes, events, focus, present: last > present ? present : view.whole[1] });
    peersMark.hidden = !series.some(({ peers }) => peers);
    bucketMark.hidden = !series.some(({ buckets }) => buckets?.some(Boolean));
    eventMark.hidden = !events.some(({ x }) => x >= view.whole[0] && x <= view.whole[1]);
    charts.forEach((chart, index) => chart.draw(series[index]));
  }

  return { show, zoom, range: view.range };
}
