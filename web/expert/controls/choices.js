/** A button, a key and where there is room a gamepad direction for each choice of a discrete action. */
/** @import { Arrow, Control, Hand } from "./control.js" */
import { h, update } from "../../shared/dom.js";
import { ARROWS, isArrow, keyName } from "./control.js";

const FLICK = 0.6;
/** @type {Record<Arrow, string[]>} */
const WORDS = {
  ArrowLeft: ["left", "west"],
  ArrowRight: ["right", "east"],
  ArrowUp: ["up", "forward", "straight", "ahead", "north"],
  ArrowDown: ["down", "back", "backward", "reverse", "brake", "stop", "south"],
};
const ALL_ARROWS = /** @type {Arrow[]} */ (Object.keys(ARROWS));

/**
 * @param {Hand} hand
 * @param {string[]} names
 * @param {string[] | null | undefined} ownKeys from the spec
 * @returns {Control}
 */
export function createChoices(hand, names, ownKeys) {
  const arrows = ownKeys?.map((key) => (isArrow(key) ? key : undefined)) ?? arrowsByName(names);
  const digits = names[0] === "0" ? "0123456789" : "1234567890"; // or the key 1 would give the choice named 0
  const keys = names.map((_, index) =>
    ownKeys ? [ownKeys[index]] : [arrows[index], digits[index]].filter((key) => key !== undefined),
  );
  const named = ownKeys
    ? arrowsByName(names).map((arrow, index) => arrows[index] ?? (arrows.includes(arrow) ? undefined : arrow))
    : arrows;
  const free = ALL_ARROWS.filter((arrow) => !named.includes(arrow));
  const directions = named.map((arrow) => arrow ?? free.shift());
  let flicked = false;

  const choose = (/** @type {number} */ index) => index >= 0 && hand.commit({ 0: index });
  /** @param {number} by */
  const highlight = (by) => {
    const [now] = hand.values;
    hand.set({ 0: Number.isNaN(now) ? 0 : (now + by + names.length) % names.length });
  };
  const rows = names.map((name, index) => {
    const policy = h("span", { class: "badge warn", hidden: true }, "policy");
    const hints = keys[index].map((key) => h("kbd", { "aria-hidden": true }, keyName(key)));
    const direction = directions[index];
    const onPad = direction && h("kbd", { class: "on-gamepad", "aria-hidden": true }, `✚${keyName(direction)}`);
    return { policy, button: h("button", { onclick: () => choose(index) }, h("span", {}, name), policy, hints, onPad) };
  });
  const buttons = rows.map(({ button }) => button);

  return {
    element: h("div", { class: names.length > 6 ? "choices many" : "choices" }, buttons),
    render() {
      const { values, policy } = hand;
      rows.forEach((row, index) => {
        update(row.button, { "aria-pressed": values[0] === index });
        row.policy.hidden = policy?.[0] !== index;
      });
    },
    binding(key) {
      const index = keys.findIndex((own) => own.includes(key));
      return index < 0 ? undefined : () => choose(index);
    },
    arrow: (arrow) => highlight(ARROWS[arrow].x - ARROWS[arrow].y),
    dpad: (arrow) => choose(directions.indexOf(arrow)),
    hold() {},
    point(x, y) {
      const tilted = Math.hypot(x, y) > FLICK;
      if (tilted && !flicked) highlight(Math.sign(Math.abs(x) > Math.abs(y) ? x : -y));
      flicked = tilted;
    },
    lean() {},
    hint: "Press a choice or its key.",
    help: [
      ...names.flatMap((name, index) => {
        const direction = directions[index];
        /** @type {[string, string, string]} */
        const line = [name, keys[index].map(keyName).join(" "), direction ? `✚${keyName(direction)}` : ""];
        return line[1] || line[2] ? [line] : [];
      }),
      ["Highlight a choice", "", "Left\u00a0stick"],
    ],
  };
}

/**
 * An arrow for each name that alone has a word for its direction, such as `left` or `fire_left`.
 * @param {string[]} names
 */
function arrowsByName(names) {
  const matches = names.map((name) => {
    const words = name.toLowerCase().split(/[^a-z]+/);
    const arrows = ALL_ARROWS.filter((arrow) => WORDS[arrow].some((word) => words.includes(word)));
    return arrows.length === 1 ? arrows[0] : undefined;
  });
  return matches.map((arrow) => (matches.indexOf(arrow) === matches.lastIndexOf(arrow) ? arrow : undefined));
}
