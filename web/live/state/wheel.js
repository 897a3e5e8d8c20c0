/**
 * The action that the expert would give a live robot: the hand that the controls move. While nobody here drives, it
 * follows the robot, so that a takeover starts without a jolt. Sends `change`.
 */
/** @import { LiveStatus, Status } from "../../shared/types.js" */
/** @import { Changes } from "../../expert/controls/control.js" */
/** @import { Trail } from "./trail.js" */
import { ActionSpace } from "../../expert/state/space.js";

const SPRING_PER_S = 2; // in positions, which run from -1 to 1
const CENTRED = 1e-6;

export class Wheel extends EventTarget {
  /** @type {number[] | null} */ pose = null;
  /** For each leading value, what keeps it from springing back. @type {("arrow" | "outright" | undefined)[]} */
  held = [];
  driving = false;
  /** @type {number[] | null} */ #policy = null;
  /** @type {Changes | null} */ #aim = null;
  /** @type {number[]} what the robot does, unless it is stopped */ #executed = [];
  #values;
  #relaxed = 0;

  /** @param {Status} task */
  constructor(task) {
    super();
    const { stop } = task.spec.action;
    const { control, pose } = task.settings.labeling;
    const space = (this.space = new ActionSpace(task));
    this.#values = space.dimensions.map((_, index) =>
      typeof stop === "string" ? (space.choices?.indexOf(stop) ?? 0) : (stop?.[index] ?? space.at(index, 0)),
    );
    /** How many of the first values the arrows move directly. */
    this.leading = space.dimensions.length === 1 ? 1 : space.leading;
    /** Which of them return to the middle. Positions do not: only rates, whose middle is their stop. */
    this.springs = this.#values
      .slice(0, space.choices || pose || control === "click" ? 0 : this.leading)
      .map((value, index) => control === "steering" || Math.abs(space.position(index, value)) < CENTRED);
  }

  get values() {
    return Object.assign([...this.#values], this.#aim);
  }

  /** Whether the values are the expert's own, and not the robot's. */
  get own() {
    return this.driving || this.#aim !== null;
  }

  get policy() {
    return this.own ? this.#policy : null;
  }

  /** @param {Changes | null} changes */
  aim(changes) {
    this.#aim = changes;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Changes} changes */
  set(changes) {
    const before = this.values;
    this.#values = Object.assign(this.values, changes);
    this.springs.forEach((springs, index) => {
      if (!springs || this.held[index] !== "arrow") return;
      // An arrow against the present turn starts from the middle, and wastes no time in unwinding it.
      const [from, to] = [before, this.#values].map((values) => this.space.position(index, values[index]));
      if (from * (to - from) < 0) this.#values[index] = this.space.at(index, to - from);
    });
    this.aim(null);
  }

  commit(changes = {}) {
    this.set(changes);
  }

  /** @param {boolean} driving */
  setDriving(driving) {
    // A switch that was flipped since the last frame, with nobody driving, must not go out with the first command.
    if (driving)
      this.#values = this.#values.map((value, index) =>
        index < this.leading ? value : this.space.limit(index, this.#executed[index] ?? value),
      );
    [this.driving, this.#relaxed] = [driving, performance.now()];
  }

  /**
   * @param {LiveStatus} status
   * @param {Trail} trail which ends with that frame
   */
  follow({ mode, episode, action, policy_action }, { recording, step }) {
    if (!recording) return;
    this.pose = this.space.pose(recording, step);
    this.#policy = episode === "policy" && policy_action !== undefined ? [policy_action].flat() : null;
    const executed = action === undefined ? [] : [action].flat();
    this.#executed = mode === "stopped" ? [] : executed;
    if (this.driving) return;
    this.space.fit(recording, step);
    // At a standstill, a throttle beside the main control keeps what the expert sets it to.
    this.#values = this.#values.map((value, index) => {
      const followed =
        mode !== "stopped" ? executed[index] : (this.pose?.[index] ?? (index < this.leading ? executed[index] : value));
      return this.space.limit(index, followed ?? value);
    });
  }

  /** The action to send now. */
  read() {
    const now = performance.now();
    const reach = (SPRING_PER_S * (now - this.#relaxed)) / 1000;
    this.#relaxed = now;
    this.springs.forEach((springs, index) => {
      if (!springs || this.held[index]) return;
      const position = this.space.position(index, this.#values[index]);
      this.#values[index] = this.space.at(index, Math.sign(position) * Math.max(0, Math.abs(position) - reach));
    });
    return this.space.toLabel(this.values);
  }
}
