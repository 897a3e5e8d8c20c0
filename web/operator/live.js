/** Keeps the view that is on screen up to date, over one event stream, and says so when it is not. */
/** @import { Status } from "../shared/types.js" */
import { api, ApiError, watch } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { formatClock } from "./format.js";

/**
 * @typedef {{ element: HTMLElement, update(): Promise<void> | void, close?(): void }} View
 * @typedef {{ element: HTMLElement, update(task: Status): Promise<void> | void, close?(): void }} TaskView
 */

const REST_MIN_MS = 250;
const REST_PER_LOAD = 3; // a page that is slow to load asks less often, and leaves the server to the experts
const RETRY_MS = 2000;
const AGEING_MS = 30_000; // "last seen" changes with no event, and a connection can die without a word
const READ_TIMEOUT_MS = 20_000;

/** @type {(atOnce: boolean) => void} */
let ask = () => {};

/** Updates the view without waiting for an event. */
export function refresh() {
  ask(true);
}

/**
 * Reads for a view's update, whose failures keepLive() shows.
 * @param {string} route
 */
export function read(route) {
  return api("GET", route, undefined, { quiet: true, signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
}

/**
 * Changes something. A refusal also refreshes, since it often means that the view was behind.
 * @type {typeof api}
 */
export function send(...request) {
  return api(...request).finally(refresh);
}

/** @param {View} view */
export function keepLive(view) {
  const banner = h("div", { class: "connection", role: "alert" });
  let [stopped, loading, connected] = [false, false, true];
  /** @type {boolean | null} whether an update was asked for during this one, and if so, at once */
  let asked = null;
  /** @type {Error | null} */
  let failure = null;
  let [timer, restsUntil, updatedAt] = [0, 0, 0];

  function showProblem() {
    const refused = failure instanceof ApiError && failure.status > 0 && connected;
    const age = updatedAt ? ` This is how things stood at ${formatClock(updatedAt)}.` : "";
    const lost = `The connection to the server is lost.${age} Reconnecting…`;
    const text = refused ? failure?.message : failure || !connected ? lost : "";
    if (text === banner.textContent) return;
    fill(banner, text && h("p", { class: refused ? "notice bad" : "notice warn" }, text));
  }

  /** @param {boolean} atOnce */
  function request(atOnce) {
    if (loading) return void (asked ||= atOnce);
    schedule(atOnce ? 0 : restsUntil - performance.now());
  }

  /** @param {number} delay in milliseconds */
  function schedule(delay) {
    clearTimeout(timer);
    if (!stopped) timer = setTimeout(load, delay);
  }

  async function load() {
    const began = performance.now();
    [loading, asked] = [true, null];
    try {
      await view.update();
      [failure, updatedAt] = [null, Date.now() / 1000];
    } catch (error) {
      failure = /** @type {Error} */ (error);
      if (!(error instanceof ApiError || error instanceof DOMException)) reportError(error);
    }
    loading = false;
    restsUntil =
      performance.now() + Math.max(REST_MIN_MS, Math.min(RETRY_MS, REST_PER_LOAD * (performance.now() - began)));
    showProblem();
    if (asked !== null) request(asked);
    else if (!document.hidden)
      schedule(failure && !(failure instanceof ApiError && failure.refused) ? RETRY_MS : AGEING_MS);
  }

  const unwatch = watch(
    null,
    () => request(false),
    (isConnected) => {
      connected = isConnected;
      showProblem();
    },
  );
  ask = request;
  request(true);
  return {
    element: h("div", {}, banner, view.element),
    stop() {
      stopped = true;
      clearTimeout(timer);
      unwatch();
      view.close?.();
    },
  };
}
