/**
 * A value in about three significant digits, for reading at a glance.
 * @param {number} value
 */
export function formatValue(value) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const extreme = size >= 1e6 || (size > 1e-12 && size < 1e-3);
  const decimals = size >= 100 ? 0 : size >= 10 ? 1 : size >= 0.1 || size < 1e-3 ? 2 : 3;
  return (value < -1e-12 ? "−" : "") + (extreme ? size.toExponential(1) : size.toFixed(decimals));
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
