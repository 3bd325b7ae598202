// An incident's suspects, a chart each on one time axis, and what else changed in the time that is chosen on them.

import { find, pageOf, pathOf } from "../api.js";
import { timeline } from "../charts/timeline.js";
import { extent } from "../charts/ranges.js";
import { card, h } from "../dom.js";
import { isoTime, seconds } from "../format.js";
import { CHANGES_HINT, changesCard } from "../streams/changes.js";
import { keyParts } from "../streams/names.js";
import { peersOf } from "../streams/peers.js";
import { rangeOf, rangeQuery } from "../streams/range.js";
import { merged, timesOf, toCharts } from "../streams/recent.js";
import { readStreams } from "../streams/context.js";
import { latestOnly } from "../tasks.js";
import { unitOf } from "../units.js";

const SECONDS_BEFORE_ASKED_ABOUT = 60;

export function suspectCharts({ id, query, signal }) {
  const nextSignal = latestOnly(signal);
  let charts, chartsLayout, chartsRange, ownRange;
  const changes = changesCard(signal);
  const area = h("div.suspects");
  const onZoom = (range) => (location.hash = pageOf("incidents", id, range && rangeQuery(range)));
  const title = h("h2", "Suspects ", h("span.hint", "the likeliest cause first"));
  const element = card([title, changes.button(() => onZoom(ownRange))], area);

  async function load(incident, signal) {
    const { suspects, events, scope } = incident;
    const read = (suspect, part, wanted) => find(`${pathOf("streams", suspect.stream)}/${part}`, wanted, signal);
    const [streams, ...alerts] = await Promise.all([
      readStreams(suspects, signal),
      ...suspects.map((suspect) => read(suspect, `alerts/${suspect.alert}`)),
    ]);
    const whole = spanOf(incident, alerts.filter(Boolean));
    const asked = rangeOf(query());
    const zoom = asked.name === "custom" ? [asked.since ?? whole[0], asked.until ?? whole[1]] : null;
    const [since, until] = extent(whole, zoom ?? []).map(isoTime);
    const keys = await Promise.all(suspects.map((suspect) => read(suspect, "key", { key: suspect.key, since, until })));
    const hasPeers = ({ kind, stream }) => kind === "outlier" && streams.get(stream)?.peers?.length > 0;
    const beside = await Promise.all(
      suspects.map((suspect) => hasPeers(suspect) && read(suspect, "peers", { key: suspect.key, since, until })),
    );
    const fields = suspects.map((suspect, at) => fieldOf(suspect, alerts[at], keys[at], streams.get(suspect.stream)));

    element.hidden = !suspects.length;
    const layout = JSON.stringify(suspects.map(({ alert }, at) => [alert, fields[at].name]));
    if (layout !== chartsLayout) {
      const wanted = suspects.map((suspect, at) => chartOf(suspect, fields[at], at));
      charts = timeline(area, { charts: wanted, timed: true, hint: CHANGES_HINT, onZoom, signal: nextSignal() });
      [chartsLayout, chartsRange] = [layout, null];
    }
    const series = suspects.map((suspect, at) => {
      const records = merged(keys[at]?.recent ?? [], alerts[at]?.records ?? []);
      const { series, episodes } = toCharts(records, {
        fields: [fields[at]],
        alerts: alerts[at] ? [alerts[at]] : [],
        timed: true,
      });
      const peers = peersOf(beside[at], fields[at].name);
      return { ...series[0], episodes, peers, limits: (alerts[at] ?? suspect).fields[0] };
    });
    const marked = events.map(({ time, text }) => ({ x: seconds(time), text }));
    // Once it is over, the headings tell of its start, since its last records are ordinary.
    const focus =
      incident.state === "closed" && !zoom
        ? seconds(
            suspects
              .map(({ time }) => time)
              .sort()
              .at(-1),
          )
        : null;
    charts.show({ series, events: marked, span: whole, focus });
    if (String(zoom) !== String(chartsRange)) charts.zoom((chartsRange = zoom), focus);
    ownRange = zoom ?? [seconds(incident.time) - SECONDS_BEFORE_ASKED_ABOUT, seconds(incident.closed_time) || whole[1]];
    changes.ask(zoom && asked.until ? { scope, since: zoom[0], until: zoom[1] } : null);
  }

  return { elements: [element, changes.element], load };
}

/** The times of its suspects' records, and of any event not long before them. A silence goes on without records. */
function spanOf(incident, alerts) {
  const edges = (alert) => [
    ...timesOf(alert.records),
    seconds(alert.time),
    alert.closed_time && seconds(alert.closed_time),
  ];
  const isSilent = alerts.some(({ kind, state }) => kind === "silence" && state === "open");
  const [first, last] = extent([seconds(incident.time), isSilent ? Date.now() / 1000 : null], ...alerts.map(edges));
  const near = incident.events.map(({ time }) => seconds(time)).find((time) => time >= 2 * first - last);
  return [near < first ? near - (last - near) / 20 : first, last];
}

/** The field that it alerted on. A silence names none. */
function fieldOf({ key, fields }, alert, state, stream) {
  const name = (alert?.fields ?? fields)[0]?.name ?? state?.fields[0] ?? "value";
  return { name, unit: unitOf(stream, key, name), rate: state?.rates[name] ?? fields[0]?.rate };
}

function chartOf({ stream, key, alert }, field, at) {
  const [metric, labels] = keyParts(key);
  const link = h("a", { href: pageOf("streams", stream, { key, alert }) }, metric);
  const where = h("span.hint", field.name === "value" ? ` ${stream}` : ` ${field.name} in ${stream}`);
  return { name: `${field.name} of ${key || stream}`, heading: [h("span.rank", at + 1), link, where, labels] };
}
