// What is wrong with the service itself: a Redis that takes no writes, a blind stream, or alerts that are not delivered.

import { get } from "../api.js";
import { h, refill } from "../dom.js";
import { poll } from "../polling.js";

/** On the page of one `stream`, the others' blindness is left out. */
export function healthNotices(signal, stream) {
  const element = h("div.stack");
  const unwell = (error) => (error.status === 503 ? { warnings: [error.message] } : Promise.reject(error));
  const isRelevant = (warning) =>
    !stream || !/ (is|are) blind/.test(warning) || warning.startsWith(`stream ${stream} `);
  poll(4000, signal, async (signal) => {
    const { warnings } = await get("health", {}, signal).catch(unwell);
    refill(
      element,
      warnings.filter(isRelevant).map((warning) => h("p.notice.error", { role: "alert" }, warning)),
    );
  });
  return element;
}
