// The weekly review: which streams paged, what people said of their alerts, and which keys to tune.

import { get, getAll, pageOf } from "../api.js";
import { card, facts, fill, h, table } from "../dom.js";
import { counted, isoTime, moment, number } from "../format.js";
import { keyParts } from "../streams/names.js";
import { pagedList } from "../streams/paged.js";
import { rangeOf } from "../streams/range.js";
import { attempt } from "../tasks.js";
import { incidentRow } from "./summary.js";

const WEEK = 7 * 86400;
const PAGES_A_PAGE = 10;
const MOST_STREAMS = 200;
const MOST_KEYS = 15;

const total = (streams, of) => streams.reduce((sum, stream) => sum + of(stream), 0);

export async function reviewPage({ root, notice, query, signal }) {
  const asked = rangeOf(query);
  const now = Date.now() / 1000;
  const until = asked.until ?? now;
  const since = asked.since ?? until - WEEK;
  const [range, scope] = [{ since: isoTime(since), until: isoTime(until) }, query.get("scope")];
  const week = (text, end) =>
    h(
      "a",
      {
        href: `#/review?${new URLSearchParams({ ...(end < now - 60 && { until: isoTime(end) }), ...(scope && { scope }) })}`,
      },
      text,
    );
  const [summary, body] = [h("dl.facts"), h("div.stack", h("p.muted", "Counting…"))];
  root.append(
    h("div.row.spread", h("h1", "Weekly review"), summary),
    h(
      "div.row",
      h("div.segments", week("‹ Week before", since), asked.until && week("Week after ›", until + WEEK)),
      h("span.hint", `${moment(since).slice(0, 16)} to ${moment(until).slice(0, 16)}`),
    ),
    body,
  );

  const pages = pagedList({
    classes: "incidents",
    refresh: () => attempt(notice, () => pages.load(signal)),
    empty: () => "Nothing paged.",
    async read(cursor, signal) {
      const { incidents, next } = await get(
        "v1/incidents",
        { ...range, scope, page: true, cursor, limit: PAGES_A_PAGE },
        signal,
      );
      return { items: incidents.map((incident) => incidentRow(incident)), next };
    },
  });
  const [{ streams }] = await Promise.all([
    getAll("v1/review", "streams", signal, { ...range, scope }),
    pages.load(signal),
  ]);
  const verdicts = (name) => number(total(streams, (stream) => stream.verdicts[name]));
  fill(
    summary,
    facts([
      ["Alerts", number(total(streams, ({ alerts }) => alerts))],
      ["Real", verdicts("real")],
      ["Noise", verdicts("noise")],
      ["New normal", verdicts("normal")],
      ["No verdict", verdicts("none")],
    ]),
  );
  const advice = h("p.hint", "A verdict on each teaches Amiss what is worth a page.");
  fill(
    body,
    h(
      "div.columns",
      h("div.first", card("Pages", advice, pages.elements)),
      h("div.wide.stack", streamsCard(streams, (until - since) / WEEK), keysCard(streams, range)),
    ),
  );
}

function streamsCard(streams, weeks) {
  const ranked = streams.toSorted((a, b) => b.pages - a.pages || b.alerts - a.alerts).slice(0, MOST_STREAMS);
  const row = ({ stream, pages, pages_per_week: wanted, incidents, alerts, verdicts }) => [
    h("a.name", { href: pageOf("streams", stream) }, stream),
    [
      h("b", { class: pages > wanted * Math.max(weeks, 1) && "surprise" }, number(pages)),
      h("span.hint", ` of ${number(wanted)}`),
    ],
    ...[incidents, alerts, verdicts.real, verdicts.noise, verdicts.normal, verdicts.none].map((count) => number(count)),
  ];
  const titles = ["Stream", "#Pages", "#Incidents", "#Alerts", "#Real", "#Noise", "#New normal", "#No verdict"];
  return card(
    "Streams",
    streams.length ? table(titles, ranked.map(row)) : h("p.muted", "There are none."),
    h(
      "p.hint",
      "Pages are beside the number that the stream is set to aim for in a week. An incident counts for each stream that it is in.",
    ),
    streams.length > MOST_STREAMS && h("p.hint", `These are ${MOST_STREAMS} of ${number(streams.length)}.`),
  );
}

function keysCard(streams, range) {
  const keys = streams.flatMap(({ stream, keys }) => keys.map((key) => ({ stream, ...key })));
  const worst = keys.sort((a, b) => b.alerts - a.alerts).slice(0, MOST_KEYS);
  const item = ({ stream, key, alerts }) => {
    const [name, labels] = keyParts(key);
    const heading = h(
      "span.row.spread",
      h("span", h("b", name), h("span.hint", ` ${stream}`)),
      h("span.whole", counted(alerts, "alert")),
    );
    const bar = h("i.bar", { style: { width: `${(100 * alerts) / worst[0].alerts}%` } });
    return h("li", h("a.item", { href: pageOf("streams", stream, { key, ...range }) }, heading, labels, bar));
  };
  return card("Keys that alert most", worst.length ? h("ol.items", worst.map(item)) : h("p.muted", "No alert opened."));
}
