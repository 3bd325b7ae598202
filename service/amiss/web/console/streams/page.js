// One stream: its incidents, its keys, and a panel for the alert or key that the address names.

import { get, pageOf, pathOf } from "../api.js";
import { breadcrumb, card, facts, fill, h, refill } from "../dom.js";
import { poll } from "../polling.js";
import { latestOnly } from "../tasks.js";
import { firstRecords } from "./empty.js";
import { healthNotices } from "./health.js";
import { keyPanel } from "./key.js";
import { closedAlerts, keyList, openIncidents } from "./lists.js";
import { editQuietTimes } from "./quiet.js";
import { rangeOf } from "./range.js";
import { editSettings } from "./settings.js";
import { countsOf, noticesOf } from "./summary.js";

const SUBJECTS = ["key", "alert"];

export function streamPage({ root, notice, name, query, signal, onQuery }) {
  if (leadsToIncident(query)) return;
  const path = pathOf("streams", name);
  const nextSignal = latestOnly(signal);
  let panel = null;
  let unasked = false; // The page itself chose what the panel shows.
  const range = () => rangeOf(query);
  const links = linksOf(name, () => query);
  const refresh = () => refreshPage();
  const changed = () => [refreshPage, panel?.refresh].forEach((each) => each?.());
  const actions = {
    quiet: (key) => editQuietTimes({ path, key, notice, changed, signal }),
    tune: (key) => editSettings({ path, key, notice, changed, signal }),
  };

  const [open, keys, closed] = [openIncidents, keyList, closedAlerts].map((list) =>
    list({ path, links, range, refresh }),
  );
  const [counts, notices, wide] = [h("dl.facts"), h("div.stack"), h("div.wide.stack")];
  const gone = h("p.notice.error", { role: "alert" });
  const buttons = h(
    "div.row",
    { hidden: true },
    h("button", { type: "button", onclick: () => actions.quiet() }, "Quiet time"),
    h("button", { type: "button", onclick: () => actions.tune() }, "Settings"),
  );
  const columns = h(
    "div.columns",
    h("div.first", open.element),
    wide,
    h("div.rest.stack", keys.element, closed.element),
  );
  const content = h("div.stack", { hidden: true }, notices, columns);
  const heading = h("div.row.spread", breadcrumb("Streams", "#/streams", name), h("div.row.summary", counts, buttons));
  root.append(heading, healthNotices(signal, name), gone, content);

  async function load(signal) {
    const stream = await get(path, {}, signal).catch((error) => (error.status === 404 ? error : Promise.reject(error)));
    const exists = !(stream instanceof Error);
    if (exists) await Promise.all([open, keys, closed].map((list) => list.load(signal, stream)));
    content.hidden = buttons.hidden = counts.hidden = !exists;
    refill(gone, !exists && stream.message);
    if (!exists) return;
    refill(counts, facts(countsOf(stream)));
    refill(notices, noticesOf(stream));
    loaded.resolve();
    if (panel) return;
    const first = open.first() ?? keys.first();
    unasked = Boolean(first);
    const asked = range().query;
    if (first) location.replace(`${first.href}${Object.keys(asked).length ? `&${new URLSearchParams(asked)}` : ""}`);
    else refill(wide, card("No records yet", firstRecords(stream)));
  }

  function openPanel() {
    const [key, alertId] = SUBJECTS.map((subject) => query.get(subject));
    panel = keyPanel({ key, alertId: alertId || null, range, actions, path, links, changed, signal: nextSignal() });
    fill(wide, panel.element);
    if (!unasked) Promise.all([panel.drawn, loaded.promise]).then(() => reveal(wide));
    unasked = false;
  }

  onQuery((given) => {
    if (leadsToIncident(given)) return;
    const moved = SUBJECTS.some((subject) => given.get(subject) !== query.get(subject));
    query = given;
    if (!SUBJECTS.some((subject) => query.has(subject))) {
      nextSignal();
      panel = null;
      fill(wide);
    } else if (moved) openPanel();
    else panel.refresh();
    refresh();
  });
  const loaded = Promise.withResolvers();
  const refreshPage = poll(2000, signal, load);
  if (SUBJECTS.some((subject) => query.has(subject))) openPanel();
}

/** An incident may span streams, so it has a page of its own. */
function leadsToIncident(query) {
  if (query.get("incident")) location.replace(pageOf("incidents", query.get("incident")));
  return Boolean(query.get("incident"));
}

/** The attributes of links within the page. `current` gives the address's query. */
function linksOf(name, current) {
  const link = (query, isCurrent) => ({ href: pageOf("streams", name, query), "aria-current": isCurrent && "true" });
  return {
    key: (key) => link({ key, ...rangeOf(current()).query }, key === current().get("key")),
    alert: ({ key, id }) => link({ key, alert: id }, id === current().get("alert")),
    range: ({ key, alert }, range) => link({ key, ...(alert && { alert }), ...range }).href,
  };
}

/** Brings its top, which has its name, into view. */
function reveal(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) element.scrollIntoView();
}
