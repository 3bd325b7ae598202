// Every stream, those that are blind or have open alerts first.

import { getAll, pageOf } from "../api.js";
import { matching, searchBox } from "../controls.js";
import { card, h, refill, table } from "../dom.js";
import { number } from "../format.js";
import { poll } from "../polling.js";
import { gettingStarted } from "./empty.js";
import { healthNotices } from "./health.js";

const MOST_SHOWN = 200;

export function streamListPage({ root, signal }) {
  let streams = [];
  const search = searchBox("Find a stream", draw);
  const body = h("div.stack");
  root.append(h("div.row.spread", h("h1", "Streams"), search), healthNotices(signal), body);

  function draw() {
    const found = matching(streams, search);
    const rows = found
      .slice(0, MOST_SHOWN)
      .map((stream) => [
        h("a.name", { href: pageOf("streams", stream.name), "data-id": stream.name }, stream.name),
        stream.blind
          ? h("span.badge.alerting", { title: stream.blind }, "Blind")
          : stream.open_alerts
            ? h("span.badge.alerting", number(stream.open_alerts))
            : "0",
        ...[stream.keys, stream.records, stream.flagged].map((count) => number(count)),
      ]);
    const titles = ["Stream", "#Open alerts", "#Keys", "#Records", "#Flagged"];
    const more = found.length > MOST_SHOWN && h("p.hint", `These are ${MOST_SHOWN} of ${number(found.length)}.`);
    search.hidden = !streams.length;
    refill(
      body,
      streams.length ? h("section.card", table(titles, rows), more) : card("No streams yet", gettingStarted()),
    );
  }

  poll(3000, signal, async (signal) => {
    ({ streams } = await getAll("v1/streams", "streams", signal));
    if (streams.length === 1) return location.replace(pageOf("streams", streams[0].name));
    streams.sort((a, b) => Boolean(b.blind) - Boolean(a.blind) || b.open_alerts - a.open_alerts);
    draw();
  });
}
