/** Routes the keyboard and the gamepad to the control and the commands, and tells Attention of every input. */
/** @import { Command } from "./commands.js" */
/** @import { Arrow, Control } from "./controls/control.js" */
/** @import { Attention } from "./state/attention.js" */
import { GAMEPAD_BUTTONS } from "./commands.js";
import { isArrow } from "./controls/control.js";

const HOLD_AFTER_MS = 160;
const LONGEST_FRAME_S = 0.05;
const DEAD_ZONE = 0.1;
const STICK_JITTER = 0.005;
/** @type {Arrow[]} follow GAMEPAD_BUTTONS in the standard layout */
export const DPAD = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"];

/**
 * @typedef {object} Receivers
 * @property {HTMLElement} root
 * @property {Control} control
 * @property {Command[]} commands
 * @property {Attention} attention
 * @property {number} [briskness] for a moving robot: a held arrow sweeps at once, and this many times as fast
 * @property {(gamepad: Gamepad | undefined) => void} [onGamepad] each frame, before its buttons take effect
 * @property {AbortSignal} signal ends the listening
 */

/** @param {Receivers} receivers */
export function listen(receivers) {
  listenToPointer(receivers);
  listenToKeyboard(receivers);
  listenToGamepad(receivers);
}

/** @param {Receivers} receivers */
function listenToPointer({ root, attention, signal }) {
  const first = { signal, capture: true };
  addEventListener(
    "pointerdown",
    (event) => attention.notePress(event.timeStamp, [event.screenX, event.screenY]),
    first,
  );
  addEventListener("click", (event) => event.detail === 0 && attention.notePress(event.timeStamp), first); // no pointer
  for (const type of ["pointermove", "wheel"])
    addEventListener(type, () => attention.noteInput(), { signal, passive: true });
  document.addEventListener("visibilitychange", () => attention.noteAway(document.hidden), { signal });
  attention.noteAway(document.hidden);

  // What a pointer has used keeps no focus, or it would swallow the next Enter, Space or arrow. This comes before the
  // click's own work, since a dialog hands the focus back to whatever had it.
  /** @param {MouseEvent} event */
  const dropFocus = (event) => {
    const focused = document.activeElement;
    if (event.detail > 0 && focused instanceof HTMLElement && root.contains(focused) && !isTyping(focused))
      focused.blur();
  };
  root.addEventListener("click", dropFocus, first);
}

/** @param {Receivers} receivers */
function listenToKeyboard({ control, commands, attention, briskness, signal }) {
  /** @type {Map<Arrow, number>} since when */
  const held = new Map();
  const sweep = eachFrame(signal, (now, seconds) => {
    for (const [arrow, since] of held)
      if (briskness || now - since > HOLD_AFTER_MS) control.hold(arrow, seconds * (briskness ?? 1), false);
    return held.size > 0;
  });

  /** @param {KeyboardEvent} event */
  const actionOf = ({ key, target, shiftKey, ctrlKey, metaKey, altKey }) => {
    const lower = key.length === 1 ? key.toLowerCase() : key;
    const command = commands.find(({ keys }) => keys.includes(lower));
    if (command?.urgent) return command.run;
    if (isTyping(target)) return key === "Enter" && command ? () => submit(target, command) : undefined;
    if (ctrlKey || metaKey || altKey) return lower === "z" && !altKey && !shiftKey ? command?.run : undefined;
    if (target instanceof HTMLInputElement && isArrow(key)) return undefined;
    if (activates(target, key)) return undefined;
    const bound = control.binding(key) ?? (shiftKey ? undefined : control.binding(lower));
    if (bound || !isArrow(key)) return bound ?? command?.run;
    return () => {
      control.arrow(key, shiftKey);
      if (!shiftKey) held.set(key, performance.now());
      sweep();
    };
  };
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    if (event.repeat) attention.noteInput();
    else attention.notePress(event.timeStamp);
    if (document.querySelector("dialog[open]"))
      return void commands.find(({ urgent, keys }) => urgent && keys.includes(event.key))?.run();
    const action = actionOf(event);
    if (action || (event.repeat && event.key === "Enter")) event.preventDefault();
    if (!event.repeat || commands.some(({ run, repeats }) => repeats && run === action)) action?.();
  };
  addEventListener("keydown", onKeyDown, { signal });
  addEventListener("keyup", ({ key }) => isArrow(key) && held.delete(key), { signal });
  addEventListener("blur", () => held.clear(), { signal });
}

/** @param {Receivers} receivers */
function listenToGamepad({ root, control, commands, attention, onGamepad, signal }) {
  /** @type {Map<number, number>} the buttons that are down, and since when */
  const down = new Map();
  let stick = [0, 0];

  /** @type {(index: number, now: number) => void} */
  const press = (index, now) => {
    down.set(index, now);
    const dialog = document.querySelector("dialog");
    const arrow = DPAD[index - GAMEPAD_BUTTONS.length];
    attention.notePress(now);
    const command = commands.find(({ button }) => button && button === GAMEPAD_BUTTONS[index]);
    dialog?.close();
    if (dialog && !command?.urgent) return;
    if (arrow) control.dpad(arrow);
    else command?.run();
  };
  const poll = eachFrame(signal, (now, seconds) => {
    // A page that is served over plain HTTP may have no gamepads at all.
    const gamepads = (navigator.getGamepads?.() ?? []).filter((each) => each !== null);
    const gamepad = gamepads.find(({ mapping }) => mapping === "standard") ?? gamepads.at(0);
    root.classList.toggle("has-gamepad", gamepad !== undefined);
    if (!document.hasFocus()) return gamepad !== undefined;
    onGamepad?.(gamepad);
    const [x, y, spare] = [0, 1, 2].map((axis) => withDeadZone(gamepad?.axes[axis] ?? 0));
    const right = gamepad?.mapping === "standard" ? spare : 0; // a wheel's third axis is a pedal, which rests at its end
    if (Math.hypot(x - stick[0], y - stick[1]) > STICK_JITTER || (!x && !y && stick.some(Boolean))) {
      stick = [x, y];
      attention.noteInput();
      control.point(x, -y);
    }
    control.lean(x, right, seconds);
    gamepad?.buttons.forEach(({ pressed }, index) => {
      const since = down.get(index);
      const arrow = DPAD[index - GAMEPAD_BUTTONS.length];
      if (!pressed) down.delete(index);
      else if (since === undefined) press(index, now);
      else if (arrow && now - since > HOLD_AFTER_MS) control.hold(arrow, seconds, true);
    });
    return gamepad !== undefined;
  });
  addEventListener("gamepadconnected", poll, { signal });
  poll();
}

/**
 * @param {AbortSignal} signal
 * @param {(now: number, seconds: number) => boolean} tick returns whether to go on
 * @returns {() => void} starts it, unless it runs
 */
function eachFrame(signal, tick) {
  let running = false;
  let before = 0;
  const frame = () => {
    const now = performance.now();
    running = !signal.aborted && tick(now, Math.min(LONGEST_FRAME_S, (now - before) / 1000));
    before = now;
    if (running) requestAnimationFrame(frame);
  };
  return () => {
    if (running) return;
    [running, before] = [true, performance.now()];
    requestAnimationFrame(frame);
  };
}

/**
 * @param {EventTarget | null} target
 * @returns {target is HTMLInputElement & { type: "number" }}
 */
export function isTyping(target) {
  return target instanceof HTMLInputElement && target.type === "number";
}

/**
 * Whether a key presses the button or link that has the focus.
 * @param {EventTarget | null} target
 * @param {string} key
 */
export function activates(target, key) {
  return target instanceof Element && target.matches("a, button, summary") && ["Enter", " "].includes(key);
}

/**
 * @param {HTMLInputElement} box
 * @param {Command} command
 */
function submit(box, command) {
  if (!box.reportValidity()) return;
  box.blur();
  command.run();
}

/** @param {number} tilt */
function withDeadZone(tilt) {
  return (Math.sign(tilt) * Math.max(0, Math.abs(tilt) - DEAD_ZONE)) / (1 - DEAD_ZONE);
}
