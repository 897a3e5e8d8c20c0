/** Labels for a run of steps: key frames to interpolate, and a drive along with playback that produces them. */
/** @import { Dimension } from "./space.js" */

const DRIVE_TOLERANCE = 0.005; // of a control's span

export class Stretch {
  /** @type {Map<number, number[]>} */ keys = new Map();
  #dimensions;

  /**
   * @param {Dimension[]} dimensions
   * @param {number} first
   * @param {number} last
   */
  constructor(dimensions, first, last) {
    this.#dimensions = dimensions;
    this.first = first;
    this.last = last;
  }

  /** The steps that get a label. They end at the last key frame, since the expert may not have looked further. */
  get steps() {
    const count = this.keys.size ? Math.max(...this.keys.keys()) - this.first + 1 : 0;
    return Array.from({ length: count }, (_, index) => this.first + index);
  }

  /**
   * @param {number} step
   * @returns {number[] | undefined} undefined without key frames
   */
  valueAt(step) {
    const frames = [...this.keys].sort(([a], [b]) => a - b);
    const before = frames.findLast(([at]) => at <= step);
    const after = frames.find(([at]) => at > step);
    return before && after ? this.#between(before, after, step) : (before ?? after)?.[1];
  }

  /**
   * Replaces the key frames with the few that reproduce a value for every step, so that a drive can be touched up.
   * @param {[number, number[]][]} frames in order
   */
  trace(frames) {
    this.keys = new Map([frames[0], frames[frames.length - 1]]);
    /** @type {(from: number, to: number) => void} */
    const refine = (from, to) => {
      let worst = { index: 0, error: DRIVE_TOLERANCE };
      for (let index = from + 1; index < to; index++) {
        const [step, values] = frames[index];
        const line = this.#between(frames[from], frames[to], step);
        const errors = this.#dimensions.map(({ min, max, stepped }, at) =>
          stepped ? Number(values[at] !== line[at]) : Math.abs(values[at] - line[at]) / (max - min),
        );
        const error = Math.max(...errors);
        if (error > worst.error) worst = { index, error };
      }
      if (!worst.index) return;
      this.keys.set(...frames[worst.index]);
      refine(from, worst.index);
      refine(worst.index, to);
    };
    refine(0, frames.length - 1);
  }

  /**
   * @param {[number, number[]]} before
   * @param {[number, number[]]} after
   * @param {number} step
   */
  #between([from, start], [to, end], step) {
    const share = (step - from) / (to - from);
    return start.map((value, index) =>
      this.#dimensions[index].stepped ? value : value + share * (end[index] - value),
    );
  }
}

/** A step's label is what the controls held one reaction time after the step appeared, whatever the playback's speed. */
export class Drive {
  /** @type {{ step: number, due: number }[]} */ #waiting = [];
  /** @type {[number, number[]][]} */ frames = [];
  #next;
  #reactionMs;
  #held;

  /**
   * @param {number} first
   * @param {number} reactionMs
   * @param {number[]} values
   */
  constructor(first, reactionMs, values) {
    this.#next = first;
    this.#reactionMs = reactionMs;
    this.#held = values;
  }

  /**
   * @param {number} step that has appeared, along with any that playback passed over
   * @param {number} now
   */
  show(step, now) {
    while (this.#next <= step) this.#waiting.push({ step: this.#next++, due: now + this.#reactionMs });
  }

  /**
   * @param {number[]} values that the controls hold from now on
   * @param {number} now
   */
  hold(values, now) {
    for (const { step, due } of this.#waiting)
      if (due <= now && !this.#held.some(Number.isNaN)) this.frames.push([step, this.#held]);
    this.#waiting = this.#waiting.filter(({ due }) => due > now);
    this.#held = values;
  }
}
