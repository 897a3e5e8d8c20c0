/** The control of a continuous action: a drawing for its leading values, if it has one, and a row for every value. */
/** @import { LabelingSettings } from "../../shared/types.js" */
/** @import { Arrow, Changes, Control, Hand } from "./control.js" */
import { h } from "../../shared/dom.js";
import { ARROWS } from "./control.js";
import { createPlane } from "./plane.js";
import { createSlider, createSwitch } from "./slider.js";
import { createSteering } from "./steering.js";

// In positions, which run from -1 to 1.
const NUDGE = 0.05;
const FINE_NUDGE = 0.01;
const SWEEP_PER_S = 1.2;

/**
 * @typedef {object} Drawing
 * @property {SVGElement | null} element null where it is drawn on the camera
 * @property {number[]} signs for each leading value, 1 if it rises to the right or upward
 * @property {string} hint
 * @property {() => void} render
 */

/**
 * @param {Hand} hand
 * @param {LabelingSettings} labeling
 * @param {SVGSVGElement | null} overlay on the main camera
 * @returns {Control}
 */
export function createContinuous(hand, labeling, overlay) {
  const { space } = hand;
  const { dimensions } = space;
  const drawing = createDrawing(hand, labeling, overlay);
  /** Of the values that a stick or a digit sets outright. A lone value is one of them. */
  const signs = drawing?.signs ?? (dimensions.length === 1 ? [1] : []);
  const hasSpare = dimensions.length > signs.length;
  const firstToggle = dimensions.findIndex(({ stepped }) => stepped);
  let selected = hasSpare ? signs.length : 0;

  /** @param {number} index */
  const flip = (index) => {
    const { low, high } = dimensions[index];
    hand.set({ [index]: hand.values[index] === high ? low : high });
  };
  /** @type {(index: number, by: number) => void} */
  const move = (index, by) => {
    const { min, max, stepped } = dimensions[index];
    const value = stepped ? space.at(index, by) : space.limit(index, hand.values[index] + (by * (max - min)) / 2);
    hand.set({ [index]: value });
  };
  /** @param {number} index */
  const select = (index) => {
    selected = Math.max(signs.length, Math.min(dimensions.length - 1, index));
    rows[selected].element.scrollIntoView({ block: "nearest" });
    render();
  };
  /** @type {(point: number[]) => Changes} */
  const pointed = (point) =>
    Object.fromEntries(signs.map((sign, index) => [index, space.at(index, sign * point[index])]));
  /**
   * Arrows move the leading values. Where there are none, and on the gamepad's cross, they pick and move the others.
   * @type {(arrow: Arrow, by: number, dpad: boolean, held?: boolean) => void}
   */
  const push = (arrow, by, dpad, held) => {
    const { x, y } = ARROWS[arrow];
    if (hasSpare && (dpad || !signs.length)) {
      if (x) move(selected, x * by);
      else if (!held) select(selected - y);
    } else if (x) move(0, signs[0] * x * by);
    else if (signs.length > 1) move(1, signs[1] * y * by);
    else if (hasSpare) move(selected, y * by);
  };

  const rows = dimensions.map(({ stepped }, index) => {
    const options = { commits: signs.length === 1 && index === 0, reversed: index === 0 && signs[0] < 0 };
    const row = stepped ? createSwitch(hand, index, () => flip(index)) : createSlider(hand, index, options);
    if (index >= signs.length)
      for (const type of ["pointerdown", "focusin"]) row.element.addEventListener(type, () => select(index));
    return row;
  });
  const render = () => {
    const { values, policy, pose } = hand;
    drawing?.render();
    rows.forEach((row, index) => {
      row.render(values[index], pose?.[index], policy?.[index]);
      row.element.classList.toggle("selected", dimensions.length > signs.length + 1 && index === selected);
    });
  };

  const list = h(
    "div",
    { class: "dimensions" },
    rows.map((row) => row.element),
  );
  return {
    element: h("div", { class: "continuous" }, drawing?.element, list),
    render,
    binding(key) {
      if (key === "g" && firstToggle >= 0) return () => flip(dimensions[selected].stepped ? selected : firstToggle);
      if (!/^[1-9]$/.test(key) || !signs.length) return undefined;
      const digit = Number(key) - 1;
      const point = signs.length === 1 ? [digit / 4 - 1] : [(digit % 3) - 1, Math.floor(digit / 3) - 1];
      return () => hand.commit(pointed(point));
    },
    arrow: (arrow, fine) => push(arrow, fine ? FINE_NUDGE : NUDGE, false),
    dpad: (arrow) => push(arrow, NUDGE, true),
    hold: (arrow, seconds, dpad) => push(arrow, SWEEP_PER_S * seconds, dpad, true),
    point: (x, y) => hand.aim(signs.length && (x || y) ? pointed([x, y]) : null),
    lean(left, right, seconds) {
      const tilt = right || (signs.length ? 0 : left);
      if (tilt && hasSpare) move(selected, tilt * SWEEP_PER_S * seconds);
    },
    hint: drawing?.hint ?? (hasSpare ? "Set the values, then press Enter." : "Drag the slider and let go."),
    help: helpFor(signs.length, hasSpare, firstToggle >= 0),
  };
}

/**
 * @param {Hand} hand
 * @param {LabelingSettings} labeling
 * @param {SVGSVGElement | null} overlay
 */
function createDrawing(hand, { control, steering }, overlay) {
  if (control === "steering" && steering) return createSteering(hand, steering, overlay);
  if (control === "pad" || control === "click") return createPlane(hand, control === "click" ? overlay : null);
  return null;
}

/**
 * @param {number} leading
 * @param {boolean} hasSpare
 * @param {boolean} hasToggle
 * @returns {Control["help"]}
 */
function helpFor(leading, hasSpare, hasToggle) {
  /** @type {[boolean, Control["help"][number]][]} */
  const lines = [
    [leading === 1, ["Label at once, from far left to far right", "1–9", ""]],
    [leading === 2, ["Label at once, laid out like a number pad", "1–9", ""]],
    [leading > 0, ["Adjust; finely with Shift", leading === 1 ? "← →" : "← → ↑ ↓", "Left\u00a0stick"]],
    [hasSpare, ["Pick a slider", leading ? "Tab" : "↑ ↓", "✚↑ ✚↓"]],
    [hasSpare, ["Move that slider", leading === 1 ? "↑ ↓" : "← →", "✚← ✚→ Right\u00a0stick"]],
    [hasToggle, ["Flip the switch", "G", "✚← ✚→"]],
  ];
  return lines.filter(([applies]) => applies).map(([, line]) => line);
}
