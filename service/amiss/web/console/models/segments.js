// The segments of a model that was trained by some fields.

import { menu } from "../controls.js";
import { card, h, table, warningNotices } from "../dom.js";
import { number } from "../format.js";
import { reworded } from "../wording.js";

const KEY_VALUE = /(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g;

/** A segment as a model of its own. Records need its `keyValues`, for the model's `by`, to be scored by it. */
function asModel(model, segment) {
  const several = () =>
    [...segment.key.matchAll(KEY_VALUE)].map(([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? bare);
  return { ...model, selection: null, ...segment, keyValues: model.by.length > 1 ? several() : [segment.key] };
}

/** `onChosen` gets the model to draw: a segment's, or the pooled one. */
export function segmentsCard(model, onChosen) {
  const notices = h("div.stack");
  const choose = () => {
    const segment = model.segments[select.selectedIndex - 1];
    notices.replaceChildren(...warningNotices((segment?.warnings ?? []).map(reworded)));
    onChosen(segment ? asModel(model, segment) : model);
  };
  const select = menu({ onchange: choose, style: { maxWidth: "14em" } }, [
    "Pooled model",
    ...model.segments.map(({ key }) => key),
  ]);
  const rows = model.segments.map(({ key, training, family, threshold }) => [
    key,
    number(training?.records),
    family,
    number(threshold),
  ]);
  const listed = h(
    "details",
    h("summary", `List all ${number(rows.length)}`),
    table([model.by.join(", "), "#Trained on", "Family", "#Threshold"], rows),
  );
  return card(
    [h("h2", "Segments"), h("label.inline", "Draw", select)],
    h("p.muted", "Each has its own density and threshold. The pooled model judges those that are small or new."),
    listed,
    notices,
  );
}
