/** Routes are hashes, `#/SEGMENT/SEGMENT?QUERY`. A view is mounted afresh on each change of route. */
/** @import { Identity } from "./types.js" */
import { byId, fill, h } from "./dom.js";
import { setCrumbs, setNavigation } from "./header.js";

/** @typedef {{ mount(container: HTMLElement, segments: string[], identity: Identity): () => void }} View */

const OPERATOR_VIEW = "/operator/main.js";

let unmount = () => {};
let visit = 0;

/** @param {(string | number)[]} segments */
export function href(...segments) {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

/** The part of the route after `?`. */
export function routeQuery() {
  return new URLSearchParams(location.hash.split("?")[1]);
}

/** Unmounts the view, and returns an empty container for the next. What the old one draws late goes unseen. */
export function clearView() {
  visit++;
  unmount();
  unmount = () => {};
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  setCrumbs([]);
  setNavigation([]);
  const container = h("div", { class: "page" });
  fill(byId("view"), container);
  return container;
}

/** @param {Identity} identity */
export async function showRoute(identity) {
  const container = clearView();
  const thisVisit = visit;
  try {
    const segments = location.hash.slice(1).split("?")[0].split("/").filter(Boolean).map(decodeURIComponent);
    const view = await loadView(segments, identity);
    if (thisVisit === visit) unmount = view.mount(container, segments, identity);
  } catch (error) {
    if (!(error instanceof URIError)) reportError(error);
    showFailure(container, "This page cannot be opened", error);
  }
}

/**
 * @param {HTMLElement} container
 * @param {string} title
 * @param {unknown} error
 */
export function showFailure(container, title, error) {
  const retry = h("button", { onclick: () => location.reload() }, "Try again");
  const cause = error instanceof Error ? error.message : String(error);
  fill(container, h("div", { class: "empty" }, h("h1", {}, title), h("p", {}, cause), retry));
}

/**
 * @param {string[]} segments
 * @param {Identity} identity
 * @returns {Promise<View>}
 */
function loadView(segments, identity) {
  if (segments[0] === "label" && segments.length === 2) return import("../expert/main.js");
  if (segments[0] === "live" && segments.length >= 2) return import("../live/main.js");
  return identity.role === "operator" && segments[0] !== "label" ? import(OPERATOR_VIEW) : import("../expert/tasks.js");
}
