// Work that a page waits for: done once, repeated, or replaced by a later request.

import { h } from "./dom.js";

/** A place for an error, which takes no room while it is empty. */
export const errorNotice = () => h("p.notice.error", { role: "alert" });

/** Shows the failure of `work` in `notice`, and clears it on success. */
export async function attempt(notice, work) {
  let message = "";
  try {
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    message = error.message;
  }
  if (notice.textContent !== message) notice.textContent = message;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function repeat(milliseconds, signal, notice, work) {
  while (!signal.aborted) {
    await attempt(notice, work);
    await pause(milliseconds);
  }
}

/** Gives a function that returns a new signal, and aborts the one before. `parent` aborts them all. */
export function latestOnly(parent = new AbortController().signal) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return AbortSignal.any([parent, controller.signal]);
  };
}
