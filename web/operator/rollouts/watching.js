/** How the operator's players start, and their keys. */
/** @import { Playback } from "../../shared/player/playback.js" */

/** @param {Playback} playback */
export function playUnlessCalm(playback) {
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) playback.play();
}

/**
 * Space plays and pauses, and the arrows move by a step.
 * @param {Playback} playback
 * @param {AbortSignal} signal ends it
 */
export function followKeys(playback, signal) {
  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.target !== document.body || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === " ") playback.toggle();
    else if (event.key === "ArrowLeft") playback.seek(playback.target - 1);
    else if (event.key === "ArrowRight") playback.seek(playback.target + 1);
    else return;
    event.preventDefault();
  }
  document.addEventListener("keydown", onKey, { signal });
}
