/**
 * Labels that the server has not confirmed yet. An entry is in localStorage before the page moves on, and leaves only
 * on the server's 2xx. Entries go out in order, from one tab at a time, so that an undo never overtakes its label.
 * Sends `change` whenever there is news to show.
 */
/** @import { Identity, Label, State, Status } from "../../shared/types.js" */
import { api, ApiError, path } from "../../shared/api.js";

const RETRY_MS = 1000;
const REQUEST_TIMEOUT_MS = 15000;
const TURN_MS = REQUEST_TIMEOUT_MS + 1000;
const EPOCH_TASK_CHARACTERS = 16; // a restore renews only the rest
const BATCH_ENTRIES = 20;
const TAB = Math.random().toString(36).slice(2);

/** @typedef {{ key: string, epoch: string, labels: Label[], refusal?: string }} Entry one gesture's labels */

/** @type {Map<string, Outbox>} */
const outboxes = new Map();

/**
 * An outbox outlives the view, and sends whatever an earlier visit left in it.
 * @param {string} expert
 * @param {string} task
 */
export function outboxOf(expert, task) {
  const name = JSON.stringify([expert, task]);
  const outbox = outboxes.get(name) ?? new Outbox(expert, task, name);
  outboxes.set(name, outbox);
  outbox.flush();
  return outbox;
}

/** @param {State} state */
export function stateKey({ rollout, step }) {
  return `${rollout}/${step}`;
}

export class Outbox extends EventTarget {
  /** Why the last attempt failed, until one succeeds. */
  failure = "";
  #expert;
  #task;
  #prefix;
  #turnKey;
  /** @type {string | null} the server's, as checked since the last failure or sign-in */ #epoch = null;
  #flushing = false;
  #timer = 0;

  /**
   * @param {string} expert
   * @param {string} task
   * @param {string} name
   */
  constructor(expert, task, name) {
    super();
    this.#expert = expert;
    this.#task = task;
    this.#prefix = `dirk.outbox ${name} `;
    this.#turnKey = `dirk.sender ${name}`;
    addEventListener("dirk-user-changed", () => (this.#epoch = null));
    addEventListener("pagehide", () => this.#endTurn());
    addEventListener("storage", ({ key }) => key?.startsWith(this.#prefix) && this.#changed());
  }

  get pending() {
    return this.#entries().filter((entry) => !entry.refusal);
  }

  get refused() {
    return this.#entries().filter((entry) => entry.refusal);
  }

  /**
   * Throws if the browser cannot store them.
   * @param {string} epoch
   * @param {Label[]} labels
   * @returns {string} the entry's key
   */
  add(epoch, labels) {
    const newest = parseInt(this.#keys().at(-1)?.slice(this.#prefix.length) ?? "0");
    const key = `${this.#prefix}${Math.max(Date.now(), newest + 1)} ${TAB}`;
    this.#write({ key, epoch, labels });
    this.flush();
    this.#changed();
    return key;
  }

  /**
   * Forgets an entry that was set aside.
   * @param {string} key
   */
  discard(key) {
    if (this.refused.some((entry) => entry.key === key)) localStorage.removeItem(key);
    this.#changed();
  }

  async flush() {
    if (this.#flushing) return;
    this.#flushing = true;
    try {
      let size = BATCH_ENTRIES;
      while (this.pending.length && this.#takeTurn()) {
        if (!(await this.#send(this.pending.slice(0, size)))) size = 1; // finds the entry that is at fault
        this.failure = "";
        this.#changed();
      }
    } catch (error) {
      this.#epoch = null;
      this.failure = /** @type {Error} */ (error).message;
    }
    this.#endTurn();
    this.#flushing = false;
    this.#changed();
  }

  /**
   * @param {Entry[]} entries
   * @returns {Promise<boolean>} false if the server refused one of several
   */
  async #send(entries) {
    const options = { quiet: true, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
    if (entries.some(({ epoch }) => epoch !== this.#epoch)) {
      /** @type {Identity} */
      const user = await api("GET", "/session", undefined, options);
      if (user.name !== this.#expert) throw new Error(`They wait for ${this.#expert} to sign in again.`);
      /** @type {Status} */
      const task = await api("GET", path`/tasks/${this.#task}`, undefined, options);
      this.#epoch = task.epoch;
      const stale = entries.filter(({ epoch }) => !task.epoch.startsWith(epoch.slice(0, EPOCH_TASK_CHARACTERS)));
      for (const entry of stale) this.#write({ ...entry, refusal: "The task was created anew since." });
      if (stale.length) return true;
    }
    try {
      const labels = entries.flatMap((entry) => entry.labels);
      await api("POST", path`/tasks/${this.#task}/labels`, { labels }, options);
      for (const { key } of entries) localStorage.removeItem(key);
    } catch (error) {
      if (!(error instanceof ApiError && error.refused)) throw error;
      if (entries.length > 1) return false;
      this.#write({ ...entries[0], refusal: error.message });
    }
    return true;
  }

  /** Web Locks would do this, but a page that is served over plain HTTP on a lab's network does not have them. */
  #takeTurn() {
    const { tab, until } = JSON.parse(localStorage.getItem(this.#turnKey) ?? "{}");
    if (tab !== TAB && until > Date.now() && until <= Date.now() + TURN_MS) return false;
    localStorage.setItem(this.#turnKey, JSON.stringify({ tab: TAB, until: Date.now() + TURN_MS }));
    return true;
  }

  #endTurn() {
    if (JSON.parse(localStorage.getItem(this.#turnKey) ?? "{}").tab === TAB) localStorage.removeItem(this.#turnKey);
  }

  #changed() {
    clearTimeout(this.#timer);
    if (this.pending.length) this.#timer = setTimeout(() => this.flush(), RETRY_MS);
    else this.failure = "";
    this.dispatchEvent(new Event("change"));
  }

  #keys() {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(this.#prefix))
      .sort();
  }

  /** @returns {Entry[]} */
  #entries() {
    return this.#keys()
      .map((key) => ({ key, ...JSON.parse(localStorage.getItem(key) ?? "{}") }))
      .filter((entry) => entry.labels); // another tab may have just removed it
  }

  /** @param {Entry} entry */
  #write({ key, ...stored }) {
    localStorage.setItem(key, JSON.stringify(stored));
  }
}
