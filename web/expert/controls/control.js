/** What every control offers to the keyboard, the gamepad and the view. */
/** @import { ActionSpace } from "../state/space.js" */

/**
 * @typedef {Record<number, number>} Changes new values, by their index in the action
 * @typedef {object} Hand what a control moves: the answer to a state, or the action that a live robot gets
 * @property {ActionSpace} space
 * @property {number[]} values
 * @property {number[] | null} policy its action, where that is to be shown
 * @property {number[] | null} pose
 * @property {unknown} [item] what the values are for; a half typed number does not outlast it
 * @property {(changes: Changes | null) => void} aim where a pointer or stick points
 * @property {(changes: Changes) => void} set
 * @property {(changes?: Changes) => void} commit the gesture that gives a whole action
 */

/**
 * @typedef {"ArrowLeft" | "ArrowRight" | "ArrowUp" | "ArrowDown"} Arrow
 * @typedef {object} Control
 * @property {HTMLElement} element
 * @property {() => void} render
 * @property {(key: string) => (() => void) | undefined} binding what a key does here, ahead of the page's shortcuts
 * @property {(arrow: Arrow, fine: boolean) => void} arrow a press of an arrow key that has no binding
 * @property {(arrow: Arrow) => void} dpad a press on the gamepad's cross
 * @property {(arrow: Arrow, seconds: number, dpad: boolean) => void} hold either of them, held for one more frame
 * @property {(x: number, y: number) => void} point the left stick has moved; right and up are positive
 * @property {(left: number, right: number, seconds: number) => void} lean the sticks' sideways tilt, each frame
 * @property {string} hint the one gesture, in a sentence
 * @property {[string, string, string][]} help what, with which keys, and with which gamepad buttons
 */

/** @type {Record<Arrow, { x: number, y: number, symbol: string }>} */
export const ARROWS = {
  ArrowLeft: { x: -1, y: 0, symbol: "←" },
  ArrowRight: { x: 1, y: 0, symbol: "→" },
  ArrowUp: { x: 0, y: 1, symbol: "↑" },
  ArrowDown: { x: 0, y: -1, symbol: "↓" },
};

/**
 * @param {string} key
 * @returns {key is Arrow}
 */
export function isArrow(key) {
  return Object.hasOwn(ARROWS, key);
}

/** @param {string} key a KeyboardEvent.key */
export function keyName(key) {
  if (isArrow(key)) return ARROWS[key].symbol;
  return key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
}
