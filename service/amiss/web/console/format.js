// Numbers and times as people read them.

const SECONDS_IN = { days: 86400, h: 3600, min: 60 };

export function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(digits)).toExponential();
  const whole = Math.floor(Math.log10(size || 1)) + 1;
  return value.toLocaleString("en-US", { maximumSignificantDigits: Math.max(digits, whole) });
}

/** With as many digits as it takes to tell them apart. */
export function numbers(values, fewestDigits = 4, write = number) {
  for (let digits = fewestDigits; ; digits++) {
    const texts = values.map((value) => write(value, digits));
    if (new Set(texts).size === new Set(values).size || digits === 17) return texts;
  }
}

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const seconds = (time) => Date.parse(time) / 1000;

export const isoTime = (time) => (time == null ? null : new Date(time * 1000).toISOString());

/** Unix seconds as 2027-01-31 14:00:00, in the browser's zone or in UTC. */
export function moment(time, utc = false) {
  // Swedish dates are in ISO order.
  return new Date(time * 1000).toLocaleString("sv-SE", { timeZone: utc ? "UTC" : undefined });
}

/** As `moment`, without the date if that is today's. */
export function recentMoment(time) {
  return moment(time).replace(moment(Date.now() / 1000).slice(0, 11), "");
}

/** To and from the value of a `datetime-local` input, which is in the browser's zone. */
export const toInputTime = (time) => moment(time).slice(0, 16).replace(" ", "T");
export const fromInputTime = (value) => new Date(value).toISOString();

export function duration(span) {
  const [unit, size] = Object.entries(SECONDS_IN).find(([, size]) => span >= 2 * size) ?? ["s", 1];
  return `${number(span / size, 2)} ${unit}`;
}

/** How long before or after `start` a time is. */
export const offsetFrom = (start, time) =>
  time === start ? "" : `${time < start ? "−" : "+"}${duration(Math.abs(time - start))}`;

/** What follows a value, if it is a counter's `rate`. */
export const perUnit = (rate) => (rate ? ` per ${rate}` : "");

export const keyName = (key) => key || "All records";
