/** Turns answers into labels for the outbox, and takes them back. */
/** @import { Label } from "../../shared/types.js" */
/** @import { Outbox } from "./outbox.js" */
/** @import { Item, Queue } from "./queue.js" */
/** @import { ActionSpace } from "./space.js" */
import { SeenSteps } from "./seen.js";

const UNDO_DEPTH = 100;
const LOADED_UNDO_DEPTH = 3;

/**
 * @typedef {object} Given
 * @property {Item} item
 * @property {Label[]} labels
 * @property {string} key in the outbox
 * @property {string} summary what the expert is told of it
 */

export class Ledger {
  /** @type {Given[]} */ #history = [];
  /** States answered in this visit. */
  count = 0;
  #space;
  #queue;
  #outbox;

  /**
   * @param {ActionSpace} space
   * @param {Queue} queue
   * @param {Outbox} outbox
   */
  constructor(space, queue, outbox) {
    this.#space = space;
    this.#queue = queue;
    this.#outbox = outbox;
    this.seen = new SeenSteps(queue.task);
  }

  get latest() {
    return this.#history.at(-1);
  }

  /**
   * @param {Item} item
   * @param {{ step: number, values: number[], policy: number[] }[]} answers
   */
  label(item, answers) {
    const labels = answers.map(({ step, values }) => ({
      rollout: item.rollout,
      step,
      action: this.#space.toLabel(values),
      seconds: roundToMs(item.seconds / answers.length),
      saw_policy: this.seen.has(item.rollout, step),
    }));
    const { step, text } = this.#widestGap(answers);
    this.#give(item, labels, answers.length > 1 ? `${answers.length} steps; ${text}` : text);
    this.seen.add(item.rollout, step, step);
    this.#queue.advance();
  }

  /**
   * @param {Item} item
   * @param {string} reason
   */
  skip(item, reason) {
    const label = { rollout: item.rollout, step: item.step, skip: reason, seconds: roundToMs(item.seconds) };
    this.#give(item, [label], `skipped, ${reason}`);
    this.#queue.advance();
  }

  undo() {
    if (!this.latest) return;
    const { item, labels, key } = this.latest;
    if (this.#outbox.refused.some((entry) => entry.key === key)) this.#outbox.discard(key);
    else
      this.#outbox.add(
        this.#queue.task.epoch,
        labels.map(({ rollout, step, action, skip }) => ({ rollout, step, action, skip, undo: true })),
      );
    this.#history.pop();
    this.count--;
    item.seconds = 0;
    this.#queue.restore(item);
  }

  /**
   * @param {Item} item
   * @param {Label[]} labels
   * @param {string} summary
   */
  #give(item, labels, summary) {
    const key = this.#outbox.add(this.#queue.task.epoch, labels);
    this.#history = [...this.#history.slice(1 - UNDO_DEPTH), { item, labels, key, summary }];
    this.count++;
    delete this.#history.at(-1 - LOADED_UNDO_DEPTH)?.item.recording;
  }

  /**
   * Where the expert and the policy differ most.
   * @param {{ step: number, values: number[], policy: number[] }[]} answers
   */
  #widestGap(answers) {
    const space = this.#space;
    const { step, index, mine, theirs } = answers
      .flatMap(({ step, values, policy }) =>
        space.dimensions.map(({ min, max }, index) => {
          const [mine, theirs] = [values[index], policy[index]];
          return { step, index, mine, theirs, gap: Math.abs(mine - theirs) / (max - min) };
        }),
      )
      .reduce((widest, each) => (each.gap > widest.gap ? each : widest));
    const name = space.dimensions.length > 1 ? `${space.dimensions[index].name}: ` : "";
    return { step, text: `${name}you ${space.format(index, mine)}, policy ${space.format(index, theirs)}` };
  }
}

/** @param {number} seconds */
function roundToMs(seconds) {
  return Math.min(86400, Math.round(seconds * 1000) / 1000);
}
