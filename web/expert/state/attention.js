/** What the expert's input says about them: whether they are there, how long they took, and what they have seen. */

const SEEING_MS = 200; // nobody answers a new picture sooner
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PX = 12;
const LONGEST_PAUSE_MS = 30000; // the rest of a pause is a break, not time on a label

/** Sends `input` on any sign of life. Times are those of performance.now(). */
export class Attention extends EventTarget {
  #lastInput = performance.now();
  #countedUntil = performance.now();
  #spentMs = 0;
  #paintedAt = Infinity;
  #frame = 0;
  #press = { time: 0, repeated: false };
  #point = [NaN, NaN];
  #away = false;

  /** Infinite while the tab is hidden. */
  get idleSeconds() {
    return this.#away ? Infinity : (performance.now() - this.#lastInput) / 1000;
  }

  /**
   * Whether the latest press can be an answer to what is on screen. A held key makes no new press, and the second half
   * of a double click comes too soon.
   */
  get deliberate() {
    return this.#press.time >= this.#paintedAt + (this.#press.repeated ? DOUBLE_CLICK_MS : SEEING_MS);
  }

  noteInput() {
    this.#count();
    this.#lastInput = performance.now();
    this.dispatchEvent(new Event("input"));
  }

  /**
   * @param {number} time
   * @param {number[]} [point] of a pointer
   */
  notePress(time, point = [NaN, NaN]) {
    const repeated = Math.hypot(point[0] - this.#point[0], point[1] - this.#point[1]) < DOUBLE_CLICK_PX;
    this.#press = { time, repeated };
    this.#point = point;
    this.noteInput();
  }

  /** @param {boolean} away */
  noteAway(away) {
    this.#count();
    this.#away = away;
    this.noteInput();
  }

  /** Something new to label has been drawn. */
  noteShown() {
    this.#paintedAt = Infinity;
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => (this.#paintedAt = performance.now()));
  }

  /** The working time since the last call. */
  takeSeconds() {
    this.#count();
    const seconds = this.#spentMs / 1000;
    this.#spentMs = 0;
    return seconds;
  }

  #count() {
    const now = performance.now();
    if (!this.#away) this.#spentMs += Math.min(now - this.#countedUntil, LONGEST_PAUSE_MS);
    this.#countedUntil = now;
  }
}
