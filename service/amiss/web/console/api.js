// Calls to the service's public interface. Paths are relative, so the console also works behind a path prefix.

import { askForKey, storedKey } from "./key-dialog.js";
import { pause } from "./tasks.js";

const JOB_POLL_MS = 150;
const PAGE_SIZE = 2000;

/**
 * The reply's JSON. A refusal is thrown with its `status` and its own words. `body` is a `Blob`, or JSON's value.
 * `onHeaders` is given the reply's.
 */
export async function call(method, path, { query = {}, body, headers, onHeaders, ...more } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const blob = !body || body instanceof Blob ? body : new Blob([JSON.stringify(body)], { type: "application/json" });
  for (;;) {
    const key = storedKey();
    const sent = { ...headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const reply = await fetch(url, { method, body: blob, headers: sent, cache: "no-store", ...more }).catch((error) => {
      throw more.signal?.aborted ? error : new Error("The service cannot be reached. Is it still running?");
    });
    onHeaders?.(reply.headers);
    if (reply.ok) return reply.status === 204 ? null : reply.json();
    const { detail } = await reply.json().catch(() => ({}));
    if (reply.status === 401) {
      const changedMeanwhile = key !== storedKey();
      if (changedMeanwhile || (await askForKey(key ? detail : "", method === "GET"))) continue;
    }
    const message = detail ?? `The service answered ${reply.status} ${reply.statusText}.`;
    throw Object.assign(new Error(message), { status: reply.status });
  }
}

export const get = (path, query, signal) => call("GET", path, { query, signal });

/** As `get`, but null for what is not there. */
export const find = (...given) => get(...given).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** Every page of a list, as one reply. */
export async function getAll(path, listed, signal, query) {
  const all = await get(path, { ...query, limit: PAGE_SIZE }, signal);
  while (all.next != null) {
    const page = await get(path, { ...query, limit: PAGE_SIZE, cursor: all.next }, signal);
    all[listed].push(...page[listed]);
    all.next = page.next;
  }
  return all;
}

/** Posts as a job, and shows its progress in a <progress> element until the result is there. */
export async function runJob(path, options, progress) {
  progress.value = 0;
  progress.hidden = false;
  try {
    let job = await call("POST", path, { ...options, headers: { Prefer: "respond-async" } });
    while (job.state === "running") {
      progress.value = job.progress;
      await pause(JOB_POLL_MS);
      job = await get(`v1/jobs/${job.id}`, {}, options.signal);
    }
    if (job.error) throw new Error(job.error.detail);
    return job.result;
  } finally {
    if (!options.signal.aborted) progress.hidden = true;
  }
}

/** Where the API has a stream or a model. `kind` is `streams` or `models`. */
export const pathOf = (kind, name) => `v1/${kind}/${encodeURIComponent(name)}`;

/** Where the console shows it. */
export const pageOf = (kind, name, query) =>
  `#/${kind}/${encodeURIComponent(name)}${query ? `?${new URLSearchParams(query)}` : ""}`;
