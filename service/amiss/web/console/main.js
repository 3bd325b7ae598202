// Shows the page that the address names, such as #/incidents/ID, #/streams/NAME?key=KEY or #/models/NAME?version=N.

import { h } from "./dom.js";
import { incidentsPage } from "./incidents/page.js";
import { reviewPage } from "./incidents/review.js";
import { isodataPage } from "./isodata/page.js";
import { offerKeyChange } from "./key-dialog.js";
import { modelsPage } from "./models/page.js";
import { streamListPage } from "./streams/list.js";
import { streamPage } from "./streams/page.js";
import { attempt, errorNotice, latestOnly } from "./tasks.js";

// A page fills its `root`, and stops at its `signal`. It may hand `onQuery` a function to follow the query in place,
// or `onAddress` one to follow both the name and the query.
const PAGES = {
  incidents: incidentsPage,
  review: reviewPage,
  streams: (page) => (page.name ? streamPage(page) : streamListPage(page)),
  models: modelsPage,
  isodata: isodataPage,
};

const main = document.querySelector("main");
const nextSignal = latestOnly();
let shown = {};

function route() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const query = new URLSearchParams(search);
  if (path === shown.path && shown.follow) return shown.follow(query);
  const [given, rest] = path.split("/");
  const [section, name] = Object.hasOwn(PAGES, given) ? [given, rest || undefined] : ["incidents"];
  if (section === shown.section && shown.followAddress) return shown.followAddress(name, query);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
    if (link.ariaCurrent) document.title = [name, link.textContent, "Amiss"].filter(Boolean).join(" · ");
  }
  const root = h("div.stack");
  const notice = errorNotice();
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(notice, root);
  if (hadFocus) main.focus();
  const page = { path, section };
  shown = page;
  const onQuery = (follow) => (page.follow = follow);
  const onAddress = (follow) => (page.followAddress = follow);
  attempt(notice, () => PAGES[section]({ root, notice, name, query, signal: nextSignal(), onQuery, onAddress }));
}

offerKeyChange(() => {
  shown = {};
  route();
});
addEventListener("hashchange", route);
route();
