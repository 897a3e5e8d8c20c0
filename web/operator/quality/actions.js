/** An action's values, with the names that the spec gives them. */
/** @import { Action, Status } from "../../shared/types.js" */
import { formatValue } from "../../shared/number.js";

/**
 * The values of a continuous action. An open end is infinite.
 * @param {Status} task
 */
export function dimensionsOf({ spec: { action } }) {
  return Array.from({ length: action.size ?? 1 }, (_, index) => ({
    name: action.names?.[index] ?? `[${index}]`,
    unit: action.units?.[index] ?? "",
    low: action.low?.[index] ?? -Infinity,
    high: action.high?.[index] ?? Infinity,
  }));
}

/**
 * A difference in one value as the server measures it: a share of its range, where it has one.
 * @param {{ low: number, high: number }} dimension
 * @param {number} difference
 */
export function relativeSize({ low, high }, difference) {
  return Math.abs(difference) / (Number.isFinite(high - low) ? high - low : 1);
}

/**
 * @param {Status} task
 * @param {Action} action
 */
export function formatAction({ spec }, action) {
  return Array.isArray(action) ? action.map(formatValue).join(", ") : (spec.action.names?.[action] ?? String(action));
}
