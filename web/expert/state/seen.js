/** The steps whose policy action this tab has shown. It outlasts a reload, so that `saw_policy` stays true. */
/** @import { Status } from "../../shared/types.js" */

const KEPT_RANGES = 200;

export class SeenSteps {
  /** @type {[string, number, number][]} */ #ranges;
  #key;

  /** @param {Status} task */
  constructor({ name, epoch }) {
    this.#key = `dirk.seen ${name} ${epoch}`;
    this.#ranges = JSON.parse(sessionStorage.getItem(this.#key) ?? "[]");
  }

  /**
   * @param {string} rollout
   * @param {number} first
   * @param {number} last
   */
  add(rollout, first, last) {
    this.#ranges = [...this.#ranges.slice(1 - KEPT_RANGES), [rollout, first, last]];
    sessionStorage.setItem(this.#key, JSON.stringify(this.#ranges));
  }

  /**
   * @param {string} rollout
   * @param {number} step
   */
  has(rollout, step) {
    return this.#ranges.some(([id, first, last]) => id === rollout && first <= step && step <= last);
  }
}
