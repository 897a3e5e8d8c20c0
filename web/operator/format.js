/** Numbers and times in words. A missing value is a dash. */

export const NONE = "–";

/** @param {number} value */
export function formatCount(value) {
  return value.toLocaleString("en");
}

/**
 * @param {number} value
 * @param {string} noun whose plural adds an s
 */
export function counted(value, noun) {
  return `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;
}

const FOUR_DIGITS = new Intl.NumberFormat("en", { minimumSignificantDigits: 4, maximumSignificantDigits: 4 });

/**
 * With enough digits to tell the ends of a narrow interval apart.
 * @param {number | null} value
 */
export function formatNumber(value) {
  if (value === null) return NONE;
  const size = Math.abs(value);
  if (size === 0) return "0";
  return (size < 1e-4 || size >= 1e7 ? value.toExponential(2) : FOUR_DIGITS.format(value)).replace(/^-/, "−");
}

/** @param {number} share which is 100% only if it is all */
export function formatPercent(share) {
  return `${Math.min(Math.round(100 * share), share < 1 - 1e-9 ? 99 : Infinity)}%`;
}

/** @param {number | null} seconds */
export function formatDuration(seconds) {
  if (seconds === null) return NONE;
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 600) return `${(seconds / 60).toFixed(1)} min`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (bytes < 1e3) return `${bytes} B`;
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {number} time in Unix seconds; its date is left out if it is today's */
export function formatClock(time) {
  const date = new Date(1000 * time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

/** @param {number} time in Unix seconds */
export function formatDate(time) {
  return new Date(1000 * time).toLocaleDateString([], { dateStyle: "medium" });
}

/** @param {number} time in Unix seconds */
export function formatAge(time) {
  const minutes = Math.floor((Date.now() / 1000 - time) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
