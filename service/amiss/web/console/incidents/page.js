// The incidents of all streams, pages first, beside the one that the address names.

import { get, pageOf } from "../api.js";
import { tickBox } from "../controls.js";
import { card, fill, h, refill } from "../dom.js";
import { counted, duration } from "../format.js";
import { poll } from "../polling.js";
import { gettingStarted } from "../streams/empty.js";
import { healthNotices } from "../streams/health.js";
import { pagedList } from "../streams/paged.js";
import { pauseOf, SECONDS_OF_A_LONG_PAUSE } from "../streams/context.js";
import { latestOnly } from "../tasks.js";
import { incidentRow } from "./summary.js";
import { incidentView } from "./view.js";

const INCIDENTS_A_PAGE = 6;
const STREAMS_READ = 200;
const MOST_NAMED = 5;
const PHONE = matchMedia("(max-width: 860px)");

export function incidentsPage({ root, name, query, signal, onAddress }) {
  const nextSignal = latestOnly(signal);
  let [view, shown, pagesOnly, isInUse] = [null, null, true, false];
  const refresh = () => refreshLists();

  function listOf(filter, empty) {
    const list = pagedList({
      refresh,
      classes: "incidents",
      empty,
      async read(cursor, signal) {
        const wanted = { ...filter(), scope: query.get("scope"), cursor, limit: INCIDENTS_A_PAGE };
        const { incidents, next } = await get("v1/incidents", wanted, signal);
        list.first = incidents[0]?.id;
        return { items: incidents.map((incident) => incidentRow(incident, shown)), next };
      },
    });
    return list;
  }

  const allClear = (text) => () => [h("span.if-fresh", text), h("span.if-stale", "Not known.")];
  const paging = listOf(() => ({ state: "open", page: true }), allClear("Nothing is paging."));
  const others = listOf(() => ({ state: "open", page: false }), allClear("None."));
  const closed = listOf(
    () => ({ state: "closed", page: pagesOnly || null }),
    () => "None.",
  );
  const closedFilter = tickBox("Pages only", pagesOnly, (checked) => {
    pagesOnly = checked;
    closed.restart();
  });
  const [coverage, wide, start] = [h("div.stack"), h("div.wide.stack"), h("div.stack")];
  const columns = h(
    "div.columns.overview",
    { hidden: !name },
    h("div.first", card("Paging now", paging.elements, coverage)),
    wide,
    h(
      "div.rest.stack",
      card("Open, but not paging", others.elements),
      card([h("h2", "Closed"), closedFilter], closed.elements),
    ),
  );
  const heading = h("h1");
  wide.onpointerdown = wide.onkeydown = () => (isInUse = true);
  root.append(heading, healthNotices(signal), start, columns);

  function show(id) {
    if (id === shown) return view?.refresh();
    shown = id;
    const signal = nextSignal();
    view = id && incidentView({ id, query: () => query, changed: refresh, signal });
    fill(wide, view?.element);
  }

  /** On a phone there is room for only the lists or the incident, and the address says which. */
  function follow(id, given) {
    [name, query, isInUse] = [id, given, false];
    columns.classList.toggle("chosen", Boolean(id));
    fill(heading, id ? h("a", { href: "#/incidents" }, "‹ All incidents") : "Incidents");
    if (id && id !== shown) scrollTo(0, 0);
    show(id ?? (PHONE.matches ? null : (paging.first ?? others.first ?? null)));
  }

  onAddress((id, given) => {
    follow(id, given);
    refresh();
  });
  follow(name, query);
  const refreshLists = poll(2000, signal, async (signal) => {
    await Promise.all([paging, others, closed].map((list) => list.load(signal)));
    document.title = `${paging.first ? "Paging · " : ""}Incidents · Amiss`;
    // A new page takes the place of any other, unless the reader has chosen that one or is at work on it.
    const first = paging.first ?? shown ?? others.first ?? closed.first ?? null;
    if (!name && !isInUse && !PHONE.matches && first !== shown) {
      show(first);
      refresh();
    }
  });
  poll(5000, signal, async (signal) => {
    const { streams, next } = await get("v1/streams", { limit: STREAMS_READ }, signal);
    columns.hidden = !streams.length && !name;
    refill(start, columns.hidden && card("No streams yet", gettingStarted()));
    refill(coverage, coverageOf(streams, next != null));
  });
}

/** An all-clear is only as good as the streams behind it. */
function coverageOf(streams, hasMore) {
  const idle = streams.filter((stream) => !(pauseOf(stream) <= SECONDS_OF_A_LONG_PAUSE));
  const named = (stream, at) => [
    at > 0 && ", ",
    h("a", { href: pageOf("streams", stream.name), "data-id": stream.name }, stream.name),
    stream.last_arrival ? ` (${duration(pauseOf(stream))})` : " (ever)",
  ];
  const keys = streams.reduce((sum, stream) => sum + stream.keys, 0);
  const watched = `${hasMore ? "over " : ""}${counted(keys, "key")} in ${hasMore ? "over " : ""}${counted(streams.length, "stream")}`;
  const rest = idle.length > MOST_NAMED ? ` and ${idle.length - MOST_NAMED} more.` : ".";
  return h(
    "p.hint",
    `Watching ${watched}.`,
    idle.length > 0 && [" No recent records: ", idle.slice(0, MOST_NAMED).map(named), rest],
  );
}
