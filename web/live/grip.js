/**
 * Tells the pilot whether the expert holds anything: a key, a trigger, or a finger on a control. What moves the controls
 * is ../expert/input.js. After a failure, only a new press counts.
 */
/** @import { Control } from "../expert/controls/control.js" */
/** @import { Pilot } from "./state/pilot.js" */
/** @import { Wheel } from "./state/wheel.js" */
import { GAMEPAD_BUTTONS } from "../expert/commands.js";
import { ARROWS, isArrow } from "../expert/controls/control.js";
import { activates, DPAD, isTyping } from "../expert/input.js";

const HOLDABLE = ".hold, .surface, .rail, .choices button";
const BETWEEN_ARROWS_MS = 150; // steering by taps is one takeover, and not many
const TRIGGER = GAMEPAD_BUTTONS.indexOf("RT");

/** @typedef {{ key?: string, outright?: boolean }} Press */

/**
 * @param {{ root: HTMLElement, control: Control, pilot: Pilot, wheel: Wheel, signal: AbortSignal }} parts
 * @returns {(gamepad: Gamepad | undefined) => void} to be called with each reading of the gamepad
 */
export function listenForGrip({ root, control, pilot, wheel, signal }) {
  const first = { signal, capture: true };
  /** @type {Map<string, Press>} */
  const presses = new Map();
  /** @type {Set<number>} the gamepad's buttons that were seen up, and so can be pressed */
  const armed = new Set();
  /** @type {number | undefined} */
  let gamepadIndex;
  let lingering = 0;

  const tellWheel = () => {
    const all = [...presses.values()];
    wheel.held = /** @type {const} */ (["x", "y"]).map((axis) => {
      if (all.some(({ outright }) => outright)) return "outright";
      return all.some(({ key }) => key && isArrow(key) && ARROWS[key][axis]) ? "arrow" : undefined;
    });
  };
  /** @type {(id: string, press?: Press) => void} */
  const down = (id, press = {}) => {
    clearTimeout(lingering);
    pilot.take();
    if (pilot.holding) presses.set(id, press);
    tellWheel();
  };
  /** @param {string} id */
  const up = (id) => {
    const ended = presses.get(id)?.key;
    if (!presses.delete(id)) return;
    tellWheel();
    if (!presses.size && ended && isArrow(ended) && wheel.springs.some(Boolean))
      return void (lingering = setTimeout(() => pilot.release(), BETWEEN_ARROWS_MS));
    if (!presses.size) return pilot.release();
    const key = [...presses.values()].findLast((press) => press.key && press.outright)?.key;
    if (key) control.binding(key)?.(); // the key that is still down counts again
  };
  pilot.addEventListener("change", () => {
    if (pilot.holding) return;
    presses.clear();
    armed.clear();
    tellWheel();
  });

  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    const { target, code, repeat } = event;
    // A Mac reports no key going up while Command is down.
    if (event.metaKey) return pilot.drop("A system shortcut took the keyboard.");
    if (event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
    const key =
      event.key.length === 1 && !event.shiftKey && !control.binding(event.key) ? event.key.toLowerCase() : event.key;
    if (activates(target, key) && !(target instanceof Element && target.matches(".hold"))) return;
    if (key === " ") event.preventDefault();
    if (repeat) return;
    const { choices } = wheel.space;
    const outright = control.binding(key) !== undefined && (choices !== null || /\d/.test(key));
    const steers = isArrow(key) && !choices && wheel.leading > Math.abs(ARROWS[key].y);
    if (isTyping(target) ? key !== " " : !(key === " " || outright || steers)) return;
    down(code || key, { key, outright });
  };
  addEventListener("keydown", onKeyDown, first);
  addEventListener("keyup", ({ code, key }) => up(code || key), first);

  /** @param {Event} event */
  const holdable = ({ target }) => (target instanceof Element ? target.closest(HOLDABLE) : null);
  /** @param {PointerEvent} event */
  const onPointerDown = (event) => {
    const part = holdable(event);
    if (!part || event.button !== 0) return;
    down(`pointer ${event.pointerId}`, { outright: !part.matches(".hold") });
    if (part instanceof HTMLButtonElement) part.click(); // a choice counts from the press
  };
  root.addEventListener("pointerdown", onPointerDown, first);
  // A pointer that merely rests on the picture must not steer when a key or the trigger goes down.
  root.addEventListener("pointermove", (event) => event.buttons || event.stopPropagation(), first);
  root.addEventListener("contextmenu", (event) => (pilot.holding || holdable(event)) && event.preventDefault(), first);
  addEventListener("pointerup", ({ pointerId }) => up(`pointer ${pointerId}`), first);
  addEventListener(
    "pointercancel",
    ({ pointerId }) => presses.has(`pointer ${pointerId}`) && pilot.drop("The browser took your touch away."),
    first,
  );

  const unplugged = () => pilot.drop("The gamepad was disconnected.");
  /** @param {string} loss */
  const away = (loss) => {
    armed.clear();
    pilot.drop(loss);
  };
  addEventListener("blur", () => away("This window lost the focus."), { signal });
  addEventListener("offline", () => away("The network was lost."), { signal });
  addEventListener("gamepaddisconnected", unplugged, { signal });
  document.addEventListener("visibilitychange", () => away("This tab was hidden."), { signal });

  const buttons = [TRIGGER, ...(wheel.space.choices ? DPAD.map((_, index) => GAMEPAD_BUTTONS.length + index) : [])];
  return (gamepad) => {
    if (gamepadIndex !== undefined && gamepad?.index !== gamepadIndex) unplugged();
    gamepadIndex = gamepad?.index;
    if (!gamepad) return armed.clear();
    for (const index of buttons) {
      if (!gamepad.buttons[index]?.pressed) {
        up(`button ${index}`);
        armed.add(index);
      } else if (armed.delete(index) && !document.querySelector("dialog[open]")) down(`button ${index}`);
    }
  };
}
