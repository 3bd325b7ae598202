// The lists beside a stream's panel. Each has its `element`, and a `load` for the page's poll to call.

import { get } from "../api.js";
import { menu, searchBox } from "../controls.js";
import { card, h } from "../dom.js";
import { recentMoment } from "../format.js";
import { liveAlert } from "./alert.js";
import { incidentItem, readIncidents } from "./incidents.js";
import { KEY_STATES, stateBadge } from "./key.js";
import { keyParts } from "./names.js";
import { pagedList } from "./paged.js";
import { inStream } from "./context.js";

const KEYS_A_PAGE = 12;
const ALERTS_A_PAGE = 4;

export function openIncidents({ path, links, refresh }) {
  let stream, worst, warmingUp;
  const list = pagedList({
    refresh,
    classes: "incidents",
    async read(cursor, signal) {
      const { incidents, next } = await readIncidents(path, stream, "open", cursor, signal);
      worst = (incidents.find(({ severity }) => severity === "critical") ?? incidents[0])?.alerts[0];
      if (!incidents.length) warmingUp = await get(`${path}/keys`, { state: "warming_up", limit: 1 }, signal);
      return { items: incidents.map((incident) => incidentItem(incident, links)), next };
    },
    empty() {
      if (stream.open_alerts) return "Updating…";
      const unjudged = warmingUp.keys.length > 0 && " Keys that are still warming up cannot alert.";
      return [h("span.if-fresh", "No alert is open.", unjudged), h("span.if-stale", "Not known.")];
    },
  });

  function load(signal, latest) {
    stream = latest;
    return list.load(signal);
  }

  return { element: card("Open incidents", list.elements), load, first: () => worst && links.alert(worst) };
}

export function keyList({ path, links, refresh }) {
  let keys;
  const search = searchBox("Find a key", () => list.restart());
  const states = [["", "Any state"], ...Object.entries(KEY_STATES)];
  const state = menu({ class: "small", "aria-label": "Keys' state", onchange: () => list.restart() }, states);
  const item = ({ key, state }) => {
    const [name, labels] = keyParts(key);
    const link = { ...links.key(key), "data-id": key };
    return h("li", h("a.item", link, h("span.row.spread", name, stateBadge(state)), labels));
  };
  const list = pagedList({
    refresh,
    async read(cursor, signal) {
      const query = { contains: search.value.trim(), state: state.value, cursor, limit: KEYS_A_PAGE };
      const page = await get(`${path}/keys`, query, signal);
      keys = page.keys;
      return { items: keys.map(item), next: page.next };
    },
    empty: () => (search.value || state.value ? "No key matches." : "None yet."),
  });
  const element = card([h("h2", "Keys"), state], search, list.elements);
  return { element, load: list.load, first: () => keys[0] && links.key(keys[0].key) };
}

export function closedAlerts({ path, links, range, refresh }) {
  let stream;
  const grouped = h("input", { type: "checkbox", onchange: () => list.restart() });
  const note = h("p.hint", { hidden: true });
  const list = pagedList({
    refresh,
    async read(cursor, signal) {
      const { name, since, until, query } = range();
      note.hidden = grouped.checked || name !== "custom";
      if (!note.hidden)
        note.textContent = `From ${since ? recentMoment(since) : "the start"} to ${until ? recentMoment(until) : "now"}.`;
      if (grouped.checked) {
        const { incidents, next } = await readIncidents(path, stream, "closed", cursor, signal);
        return { items: incidents.map((incident) => incidentItem(incident, links)), next };
      }
      const wanted = { state: "closed", since: query.since, until: query.until, cursor, limit: ALERTS_A_PAGE };
      const { alerts, next } = await get(`${path}/alerts`, wanted, signal);
      return {
        items: alerts.map((alert) => liveAlert(inStream(alert, stream), { action: links.alert(alert) })),
        next,
      };
    },
    empty: () => "None.",
  });
  const element = card([h("h2", "Closed alerts"), h("label.inline", grouped, "By incident")], note, list.elements);

  function load(signal, latest) {
    stream = latest;
    return list.load(signal);
  }

  return { element, load };
}
