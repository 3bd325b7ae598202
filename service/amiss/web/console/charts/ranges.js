// A range is a pair of its lowest and highest value.

/** The lowest and highest of the values that are there. */
export function extent(...lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (value == null) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return low <= high ? [low, high] : [0, 1];
}

/** With a margin of `share` of its width on each side. Even a range with no width gets one. */
export function padded([low, high], share = 0.06) {
  [low, high] = [low, high].map((end) => Math.max(-1e300, Math.min(end, 1e300)));
  const room = Math.max((high - low) * share, Math.abs(high) * 1e-12);
  const margin = high > low ? room : Math.abs(high) / 10 || 1;
  return [low - margin, high + margin];
}

export const isWithin = ([first, last], x) => x >= first && x <= last;

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];
