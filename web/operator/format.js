/** Numbers and times in words. A missing value is a dash. */
import { formatValue } from "../shared/number.js";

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

/** @param {number | null | undefined} value */
export function formatNumber(value) {
  return formatValue(value ?? NaN);
}

/** @param {number} share */
export function formatPercent(share) {
  return `${Math.round(100 * share)}%`;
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
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {number} time in Unix seconds; its date is left out if it is today's */
export function formatClock(time) {
  const date = new Date(1000 * time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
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
