// What to do when there is nothing to show.

import { pathOf } from "../api.js";
import { h } from "../dom.js";
import { storedKey } from "../key-dialog.js";

const NOW = Math.floor(Date.now() / 1000);

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(method, path, body) {
  const key = storedKey() ? '-H "Authorization: Bearer $KEY" ' : "";
  const url = quoted(new URL(path, location.href).href);
  return `curl -X ${method} ${url} ${key}\\\n  -H 'Content-Type: application/json' -d ${quoted(JSON.stringify(body))}`;
}

const aboutTheKey = () =>
  storedKey() && h("p", "First give your shell an API key, with ", h("code", "KEY='your key'"), ".");

export function gettingStarted() {
  const stream = pathOf("streams", "trial");
  const records = [{ host: "web-1", cpu: 41.5, latency: 120 }];
  return [
    h("p", "A stream learns what is normal for each host or sensor. This makes a trial one, with a made-up record:"),
    aboutTheKey(),
    h("pre", `${curl("PUT", stream, { key_field: "host" })}\n${curl("POST", `${stream}/records`, records)}`),
    h("p", "To see one at work first, run ", h("code", "amiss demo"), "."),
  ];
}

export function firstRecords(stream) {
  if (stream.query) return h("p", "This stream asks Prometheus for its records. Its keys appear as the answers come.");
  const keys = [stream.key_field ?? []].flat().map((field) => [field, "web-1"]);
  const time = stream.time_field ? [[stream.time_field, NOW]] : [];
  const record = Object.fromEntries([...keys, ...time, ...(stream.fields ?? ["cpu"]).map((field) => [field, 41.5])]);
  return [
    h("p", "This tries the way in with a made-up record, of which the stream keeps nothing:"),
    aboutTheKey(),
    h("pre", curl("POST", `${pathOf("streams", stream.name)}/records?learn=false`, [record])),
    h(
      "p",
      ["Then post your own records without ", h("code", "?learn=false"), ", and their chart appears here."],
      !stream.fields && " The first ones settle which fields the stream learns.",
    ),
    h("p.muted", "To skip the warm-up, post last week's records first with ", h("code", "?history=true"), "."),
  ];
}
