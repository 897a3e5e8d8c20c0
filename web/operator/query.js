/** A view's choices live in the route's query, so that they survive a reload and can be sent to someone. */
import { h } from "../shared/dom.js";
import { routeQuery } from "../shared/router.js";
import { refresh } from "./live.js";
import { button } from "./widgets.js";

/**
 * Changes the query without mounting the view again.
 * @param {Record<string, string | number>} changes an empty value removes its name
 */
export function setQuery(changes) {
  const query = routeQuery();
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") query.delete(name);
    else query.set(name, String(value));
  }
  history.replaceState(null, "", withQuery(location.hash.split("?")[0] || "#/", query));
  refresh();
}

/**
 * @param {string} route
 * @param {URLSearchParams} query
 */
export function withQuery(route, query) {
  return query.size ? `${route}?${query}` : route;
}

/** The `before` of each page up to the one that is shown. */
function cursors() {
  return routeQuery().get("pages")?.split(".") ?? [];
}

/**
 * The API's parameters for the page that is shown.
 * @param {number} limit
 */
export function pageParameters(limit) {
  const before = cursors().at(-1);
  return { limit: String(limit), ...(before && { before }) };
}

/** @param {number | null} next from the API's reply */
export function pager(next) {
  const pages = cursors();
  if (next === null && !pages.length) return null;
  const turn = (/** @type {string} */ label, /** @type {unknown[]} */ to, /** @type {boolean} */ disabled) =>
    button(label, () => setQuery({ pages: to.join(".") }), { class: "small", "aria-disabled": disabled });
  return h(
    "nav",
    { class: "row end", "aria-label": "Pages" },
    turn("Newer", pages.slice(0, -1), !pages.length),
    h("span", { class: "muted" }, `Page ${pages.length + 1}`),
    turn("Older", [...pages, next], next === null),
  );
}
