/** One row for one value of the action: a slider with a box to type in, or a switch. */
/** @import { Hand } from "./control.js" */
import { h, update } from "../../shared/dom.js";
import { clamp } from "../../shared/number.js";

const LARGEST_VALUE = 3e38; // the server takes what fits in an F32
const SHOWN_DIGITS = 4;

/** @typedef {{ element: HTMLElement, render(value: number, pose?: number, policy?: number): void }} Row */

/**
 * @param {Hand} hand
 * @param {number} index
 * @param {{ commits: boolean, reversed: boolean }} options whether letting go of it is the whole answer
 * @returns {Row}
 */
export function createSlider(hand, index, { commits, reversed }) {
  const { space } = hand;
  const { name, unit, low, high } = space.dimensions[index];
  const slider = h("input", { type: "range", min: -1, max: 1, step: 0.002, "aria-label": name });
  const bounds = { min: Math.max(low, -LARGEST_VALUE), max: Math.min(high, LARGEST_VALUE) };
  const box = h("input", { type: "number", step: "any", required: true, ...bounds, "aria-label": `${name} value` });
  const [poseMark, policyMark] = ["pose", "policy"].map((kind) => h("span", { class: `tick ${kind}`, hidden: true }));
  const fill = h("span", { class: "fill" });
  let shown = hand.item;

  slider.oninput = () => hand.set({ [index]: space.at(index, slider.valueAsNumber) });
  let pressed = false; // a drag that began elsewhere may end over the slider
  slider.onpointerdown = (event) => (pressed = event.button === 0);
  slider.onpointercancel = () => (pressed = false);
  slider.onpointerup = () => {
    if (commits && pressed) hand.commit();
    pressed = false;
  };
  // A number beyond the bounds counts as the bound, or the digits typed before it left them would stand.
  box.oninput = () => box.value && hand.set({ [index]: clamp(box.valueAsNumber, bounds.min, bounds.max) });
  box.onfocus = () => box.select();
  box.onblur = () => hand.aim(null); // redraws a box that was left half typed

  const share = (/** @type {number} */ value) => 50 * (1 + space.position(index, value));
  /** @type {(mark: HTMLElement, value: number | undefined) => void} */
  const place = (mark, value) => {
    mark.hidden = value === undefined;
    if (value !== undefined) mark.style.insetInlineStart = `${share(value)}%`;
  };
  const rail = h("div", { class: "rail", dir: reversed && "rtl" }, h("div", {}, fill, poseMark, policyMark), slider);
  return {
    element: h("div", { class: "dimension" }, h("span", { title: name }, name), rail, box, h("small", {}, unit)),
    render(value, pose, policy) {
      const { min, max } = space.dimensions[index];
      slider.valueAsNumber = space.position(index, value);
      update(slider, { "aria-valuetext": space.format(index, value) });
      const decimals = Math.min(20, Math.max(0, SHOWN_DIGITS - 1 - Math.floor(Math.log10(max - min))));
      const typing = document.activeElement === box;
      if (!typing || shown !== hand.item) box.valueAsNumber = space.limit(index, Number(value.toFixed(decimals)));
      if (typing && shown !== hand.item) box.select();
      shown = hand.item;
      const [from, to] = [share(pose ?? 0), share(value)].sort((a, b) => a - b);
      update(fill, { style: { "inset-inline-start": `${from}%`, width: `${to - from}%` } });
      place(poseMark, pose);
      place(policyMark, policy);
    },
  };
}

/**
 * @param {Hand} hand
 * @param {number} index
 * @param {() => void} flip
 * @returns {Row}
 */
export function createSwitch(hand, index, flip) {
  const { space } = hand;
  const { name, high } = space.dimensions[index];
  const reading = h("output");
  const button = h("button", { class: "switch", role: "switch", "aria-label": name, onclick: flip });
  const policyBadge = h("span", { class: "badge warn", hidden: true });
  const middle = h("div", { class: "row" }, button, policyBadge);
  return {
    element: h("div", { class: "dimension" }, h("span", { title: name }, name), middle, reading, h("small")),
    render(value, _pose, policy) {
      update(button, { "aria-checked": value === high });
      if (reading.value !== space.format(index, value)) reading.value = space.format(index, value);
      policyBadge.hidden = policy === undefined;
      policyBadge.textContent = policy === undefined ? "" : space.format(index, policy);
    },
  };
}
