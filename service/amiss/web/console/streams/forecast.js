// A key's forecast and limits for its charts, and the menu of how far to look ahead.

import { find } from "../api.js";
import { h } from "../dom.js";
import { seconds } from "../format.js";

const [HOUR, DAY] = [3600, 86400];
const HORIZONS = {
  "No forecast": 0,
  "6 hours ahead": 6 * HOUR,
  "A day ahead": DAY,
  "4 days ahead": 4 * DAY,
  "2 weeks ahead": 14 * DAY,
};
const KEPT_MS = 15_000;

const hasLimits = ({ ceiling, floor }) => ceiling != null || floor != null;

/** `onChange` is called when the user chooses another horizon. */
export function forecastMenu(path, onChange) {
  let [isChosen, kept] = [false, {}];
  const options = Object.entries(HORIZONS).map(([text, value]) => h("option", { value }, text));
  const onchange = () => {
    isChosen = true;
    onChange();
  };
  const element = h("select.small", { "aria-label": "Forecast", onchange }, options);

  /** Gives a function from a field's name to its `{forecast, limits}`. A warned key looks ahead to its limit unasked. */
  async function load(stream, state, { looksAhead }, signal) {
    const reachesAt = state?.open_alerts.find(({ kind }) => kind === "forecast")?.reaches_at;
    if (reachesAt && !isChosen) {
      const left = seconds(reachesAt) - seconds(state.last_time);
      element.value = Object.values(HORIZONS).find((each) => each > Math.max(left, 0)) ?? 14 * DAY;
    }
    element.hidden = !looksAhead;
    const horizon = looksAhead ? Number(element.value) : 0;
    if (!state || !(horizon || [stream, ...(stream.rules ?? [])].some(hasLimits))) return () => ({});
    const asked = JSON.stringify([horizon, stream.ceiling, stream.floor, stream.rules]);
    if (kept.asked !== asked || kept.until < Date.now()) {
      const reply = await find(`${path}/forecast`, { key: state.key, horizon: horizon || 1 }, signal);
      kept = { asked, reply, until: Date.now() + KEPT_MS };
    }
    const { times, fields } = kept.reply ?? {};
    return (name) => {
      const field = fields?.[name];
      const isShown = horizon > 0 && field?.expected[0] != null;
      return { limits: field, forecast: isShown ? { ...field, x: times.map(seconds) } : null };
    };
  }

  return { element, load };
}
