// The units of distances, which are those of the threshold.

import { extent } from "../charts/ranges.js";

function deviation(values) {
  const mean = (numbers) => numbers.reduce((sum, each) => sum + each, 0) / numbers.length;
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

function width(values) {
  const [low, high] = extent(values);
  return high - low;
}

/** By the service's name for each: its `label`, the `units` that it leaves, and a field's `length` of one unit. */
export const SCALINGS = {
  "": { label: "Automatic", units: "the file's units" },
  none: { label: "None", units: "the file's units" },
  minmax: { label: "Each field from 0 to 1", units: "shares of each field's range", length: width },
  standard: { label: "Standard deviations", units: "standard deviations", length: deviation },
};
export const PICTURE = { units: "shares of the picture's side" };

/** Each cluster's radius in the scaling's units. The service gives it in the file's. */
export function radiiOf({ clusters, labels }, columns, { length }) {
  if (!length) return clusters.map((cluster) => cluster.radius);
  const lengths = columns.map((column) => length(column.filter((value) => value !== null)) || 1);
  const radii = clusters.map(() => 0);
  labels.forEach((label, at) => {
    if (label === null) return;
    const offsets = clusters[label].center.map((middle, field) => (columns[field][at] - middle) / lengths[field]);
    radii[label] = Math.max(radii[label], Math.hypot(...offsets));
  });
  return radii;
}
