// What to do when there is nothing to show.

import { pathOf } from "../api.js";
import { h } from "../dom.js";
import { storedKey } from "../key-dialog.js";

const NOW = Math.floor(Date.now() / 1000);

function curl(method, path, body) {
  const key = storedKey() ? '-H "Authorization: Bearer $KEY" ' : "";
  const url = new URL(path, location.href);
  const quoted = JSON.stringify(body).replaceAll("'", "'\\''");
  return `curl -X ${method} ${url} ${key}\\\n  -H 'Content-Type: application/json' -d '${quoted}'`;
}

export function gettingStarted() {
  const stream = pathOf("streams", "web");
  const records = [{ host: "web-1", cpu: 41.5, latency: 120 }];
  return [
    h("p", "A stream learns what is normal for each host or sensor. Create one, and post records to it:"),
    h("pre", `${curl("PUT", stream, { key_field: "host" })}\n${curl("POST", `${stream}/records`, records)}`),
    h("p", "To see one at work first, run ", h("code", "amiss demo"), "."),
  ];
}

export function firstRecords(stream) {
  const keys = [stream.key_field ?? []].flat().map((field) => [field, "web-1"]);
  const time = stream.time_field ? [[stream.time_field, NOW]] : [];
  const record = Object.fromEntries([...keys, ...time, ...(stream.fields ?? ["cpu"]).map((field) => [field, 41.5])]);
  return [
    h("p", "Post some, and their chart appears here:"),
    h("pre", curl("POST", `${pathOf("streams", stream.name)}/records`, [record])),
    h("p.muted", "To skip the warm-up, post last week's records first with ", h("code", "?history=true"), "."),
  ];
}
