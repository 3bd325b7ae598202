// The streams that alerts, suspects and changes are in, which say how to write their values and how fresh those are.

import { find, pathOf } from "../api.js";
import { seconds } from "../format.js";
import { unitOf } from "../units.js";

export const SECONDS_OF_A_LONG_PAUSE = 900;
const KEPT_MS = 10_000;
const known = new Map();

/** By name, for each of `items`' `stream`. One that is gone is null. */
export async function readStreams(items, signal) {
  const read = async (name) => {
    if (!(known.get(name)?.until > Date.now())) {
      known.set(name, { stream: await find(pathOf("streams", name), {}, signal), until: Date.now() + KEPT_MS });
    }
    return [name, known.get(name).stream];
  };
  return new Map(await Promise.all([...new Set(items.map(({ stream }) => stream))].map(read)));
}

/** The seconds since a record last arrived. */
export const pauseOf = (stream) => Math.max(0, Math.round(Date.now() / 1000 - seconds(stream.last_arrival)));

/** An alert or a change, with a `unit` in each field. If no key of its stream is sending, its `current` is stale. */
export function inStream(alert, stream) {
  const withUnit = (field) => ({ ...field, unit: unitOf(stream, alert.key, field.name) });
  const stopped = stream && pauseOf(stream) > SECONDS_OF_A_LONG_PAUSE ? stream.last_arrival : null;
  const current = alert.current?.map((field) => ({ ...withUnit(field), stale_since: field.stale_since ?? stopped }));
  return { ...alert, fields: alert.fields.map(withUnit), current };
}
