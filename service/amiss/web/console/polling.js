// Keeps a page fresh, and says so when it cannot. What is out of date must never pass for an all-clear.

import { fill, h } from "./dom.js";
import { recentMoment } from "./format.js";

const OVERDUE_MS = 4000; // Past a poll's interval.
const LEAST_TIMEOUT_MS = 8000;
const MOST_TIMEOUT_MS = 24_000;

const notice = document.getElementById("contact");
const polls = new Set();

/**
 * Runs `work` again and again until `signal`. It is handed a signal for its calls, which gives up on those that hang.
 * The function that is returned runs it at once, in place of any run under way.
 */
export function poll(milliseconds, signal, work) {
  const state = { updated: null, due: Date.now() + milliseconds + OVERDUE_MS, fault: null };
  let [attempt, timer, timeoutMs] = [null, null, LEAST_TIMEOUT_MS];

  function stop() {
    attempt?.abort();
    clearTimeout(timer);
  }

  async function run() {
    stop();
    if (signal.aborted) return;
    const own = (attempt = new AbortController());
    const limit = AbortSignal.timeout(timeoutMs);
    try {
      await work(AbortSignal.any([own.signal, limit]));
      Object.assign(state, { updated: Date.now(), due: Date.now() + milliseconds + OVERDUE_MS, fault: null });
      timeoutMs = LEAST_TIMEOUT_MS;
    } catch (error) {
      if (own.signal.aborted) return;
      // A service that is only slow gets longer the next time.
      if (limit.aborted) timeoutMs = Math.min(2 * timeoutMs, MOST_TIMEOUT_MS);
      state.fault = limit.aborted ? null : error.message;
    }
    report();
    if (!own.signal.aborted) timer = setTimeout(run, limit.aborted ? 0 : milliseconds);
  }

  polls.add(state);
  signal.addEventListener("abort", () => {
    stop();
    polls.delete(state);
    report();
  });
  run();
  return run;
}

function report() {
  const asking = document.getElementById("key-dialog").open;
  const behind = [...polls].filter(({ fault, due }) => fault || Date.now() > due);
  const updates = behind.map(({ updated }) => updated).filter(Boolean);
  const since = updates.length ? `The last good update was at ${recentMoment(Math.min(...updates) / 1000)}.` : "";
  const cause = asking
    ? "The service needs a key"
    : (behind.find(({ fault }) => fault)?.fault ?? "The service is not answering");
  const parts = behind.length ? ["This page is out of date.", ` ${sentence(cause)} ${since} Still trying.`] : [];
  if (notice.textContent !== parts.join("")) fill(notice, parts[0] && h("b", parts[0]), parts[1]);
}

const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/[^.?]$/, "$&.");

setInterval(report, 500);
document.addEventListener("visibilitychange", report);
