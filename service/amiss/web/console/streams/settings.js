// The form for a stream's settings.

import { h } from "../dom.js";
import { EditedMeanwhile, editStream, isSame } from "./editor.js";
import { controlsOf, grid, KINDS } from "./inputs.js";
import { FOR_EACH_KEY, ruleList } from "./rules.js";

const { text, lines, number, duration, names, flag } = KINDS;
const { sensitivity, direction, min_change, alert_after, ceiling, floor, page, unit, labels, annotations } =
  FOR_EACH_KEY;

// Each setting's label, kind and hint.
const GROUPS = {
  Alerting: {
    sensitivity,
    direction,
    min_change,
    alert_after,
    silent_after: ["Alert on silence after", duration, "As 10 minutes. Empty for never."],
    outliers: ["Keys unlike their peers", flag("Alert", "Do not alert")],
    ceiling,
    floor,
    warn_ahead: ["Warn ahead by", duration, "Before a trend reaches either. 0 for never."],
  },
  Pages: {
    page,
    pages_per_week: ["Pages a week", number, "Past this, only incidents that stand out page."],
    scope: ["Scope", text, "Streams with one scope share incidents."],
    unit,
    labels,
    annotations,
  },
  Learning: {
    learn: ["Learning", flag("On", "Frozen")],
    timezone: ["Time zone", text, "As Europe/Paris."],
    season: ["Season", duration, "auto, none, or as 12 hours."],
    adapt_after: ["New normal after", duration, "As 1 day."],
    warm_up: ["Warm-up", number, "Records."],
    false_alarm_rate: ["False-alarm rate", number, "The share of normal records to flag."],
    peers: ["Peers differ in", names, "Key fields or labels, as pod."],
    expire_after: ["Forget a key after", duration, "Of silence, as 30 days."],
  },
  Records: {
    fields: ["Fields", names, "With commas between."],
    counters: ["Counters", names, "Judged as rates. Only a new field can become one."],
  },
  Prometheus: {
    query: ["Query", lines, "PromQL."],
    step: ["Step", duration, "Between two samples."],
  },
};

/** With a `key`, the form opens at a rule for it. */
export function editSettings({ key, ...context }) {
  return editStream(context, "Settings", "Save", (stream) => {
    const groups = Object.entries(GROUPS)
      .filter(([title]) => title !== (stream.query ? "Records" : "Prometheus"))
      .map(([title, settings]) => [title, controlsOf(settings, stream)]);
    const controls = groups.flatMap(([, controls]) => controls);
    const [alerting, pages, ...others] = groups.map(([title, each]) => h("fieldset", h("legend", title), grid(each)));
    const rules = ruleList(stream.rules, context);

    /** Only what was edited is sent, so someone else's change of another setting stays. */
    async function changes(latest, cautions) {
      const edited = controls.filter((each) => each.edited());
      const isTaken = ({ name, value }) => !isSame(latest[name], stream[name]) && !isSame(latest[name], value());
      const taken = edited.filter(isTaken).map(({ label }) => `“${label}”`);
      if (taken.length) throw new EditedMeanwhile(`Someone else has changed ${taken.join(", ")}. Nothing was saved.`);
      const values = Object.fromEntries(edited.map(({ name, value }) => [name, value()]));
      return { ...values, ...(await rules.changes(latest.rules, cautions)) };
    }

    const controlAt = (setting, index, part) =>
      setting === "rules" ? rules.controlAt(index, part) : controls.find(({ name }) => name === setting);
    const focus = key == null ? null : rules.ruleFor(key || "*");
    const note = h("p.hint", "A setting that is emptied goes back to its default.");
    return { content: [alerting, pages, rules.element, others, note], changes, controlAt, focus };
  });
}
