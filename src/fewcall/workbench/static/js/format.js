// Numbers as people read them.

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const whole = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const short = (number, digits = 3) => String(Number(number.toPrecision(digits)));
export const hertz = (hz) => (hz < 1000 ? `${short(hz)} Hz` : `${short(hz / 1000)} kHz`);
export const thresholdText = (threshold) => threshold.toFixed(3).replace(/0$/, "");

/** As in 1:05.25 and 9:01:05. */
export function time(seconds, decimals = 0) {
  const [units, fraction] = seconds.toFixed(decimals).split(".");
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  const minutes = units < 3600 ? Math.floor(units / 60) : `${Math.floor(units / 3600)}:${two(units / 60)}`;
  return `${minutes}:${two(units)}${fraction ? `.${fraction}` : ""}`;
}

/** Rounded, but never to a 0% or 100% that does not hold. */
export const percent = (share) => `${Math.round(100 * (share > 0 && share < 1 ? clamp(share, 0.01, 0.99) : share))}%`;

/** From 2024-04-03. A night runs from noon to noon, and has the date of its evening. */
export function nightName(night, { year = false } = {}) {
  const [, day, month, ofYear] = new Date(night).toUTCString().split(" "); // Intl would slow a grid of cards
  return `Night of ${Number(day)} ${month}${year ? ` ${ofYear}` : ""}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${short(seconds * 1000)} ms`;
  if (seconds < 120) return `${short(seconds)} s`;
  return seconds < 3600 ? `${short(seconds / 60)} min` : `${short(seconds / 3600)} h`;
}

// Limits are rounded outwards, so that rounding never claims more than the sample does.
export const lowPercent = (rate) => Math.floor(100 * rate + 1e-9);
export const percentRange = (low, high) => `${lowPercent(low)}–${Math.ceil(100 * high - 1e-9)}%`;
