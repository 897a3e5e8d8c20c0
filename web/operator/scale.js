const INTERVAL_ROOM = 0.5; // of the means' range

/**
 * The ends of a scale for some means. It takes in zero, so that a small change looks small. The interval of a few
 * episodes can be vast, and is cut off rather than left to flatten the means.
 * @param {number[]} means
 * @param {number[]} ends of their intervals
 * @returns {[number, number]}
 */
export function scaleFor(means, ends) {
  const [bottom, top] = [Math.min(0, ...means), Math.max(0, ...means)];
  if (bottom === top) return [0, 1];
  const room = (top - bottom) * INTERVAL_ROOM;
  return [
    bottom && Math.max(Math.min(bottom, ...ends), bottom - room),
    top && Math.min(Math.max(top, ...ends), top + room),
  ];
}
