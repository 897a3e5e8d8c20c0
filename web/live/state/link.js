/** This page's commands to one robot, numbered, and the time that the server takes to answer. */
import { api, path } from "../../shared/api.js";

const SILENCE_MS = 3000;
const TIMED_TRIPS = 5;

export class Link {
  underWay = 0;
  #page = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  #number = 0;
  /** @type {number[]} */ #tripsMs = [];
  #route;

  /**
   * @param {string} task
   * @param {string} robot
   */
  constructor(task, robot) {
    this.#route = path`/tasks/${task}/live/${robot}/commands`;
  }

  /** The median of the last few. */
  get roundTripMs() {
    return this.#tripsMs.toSorted((a, b) => a - b)[this.#tripsMs.length >> 1] ?? 0;
  }

  /**
   * @param {string} verb
   * @param {object} [fields]
   */
  async send(verb, fields) {
    this.underWay++;
    try {
      await this.timed("POST", this.#route, { page: this.#page, number: ++this.#number, do: verb, ...fields });
    } finally {
      this.underWay--;
    }
  }

  /**
   * A request that the server answers at once. Failures are the caller's to show.
   * @param {string} method
   * @param {string} route
   * @param {object} [body]
   * @returns {Promise<ArrayBuffer>}
   */
  async timed(method, route, body) {
    const sent = performance.now();
    const reply = await api(method, route, body, { quiet: true, bytes: true, limitMs: SILENCE_MS });
    this.#tripsMs = [...this.#tripsMs.slice(1 - TIMED_TRIPS), performance.now() - sent];
    return reply;
  }
}
