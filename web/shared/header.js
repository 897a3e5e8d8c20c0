/** The bar at the top: where the user is, where they can go, and who they are. */
/** @import { Identity } from "./types.js" */
import { byId, fill, h } from "./dom.js";

/** @typedef {{ text: string, href?: string, current?: boolean }} Link */

const crumbs = h("nav", { class: "crumbs", "aria-label": "Breadcrumbs" });
const navigation = h("nav", { class: "tabs", "aria-label": "Sections" });

/**
 * @param {Identity | null} identity
 * @param {() => void} signOut
 */
export function showHeader(identity, signOut) {
  fill(
    byId("header"),
    h("a", { class: "brand", href: "#/" }, h("img", { src: "/icon.svg", alt: "" }), "dirk"),
    crumbs,
    navigation,
    identity && [
      h("span", { class: "who" }, identity.name),
      h("button", { class: "quiet small", onclick: signOut }, "Sign out"),
    ],
  );
}

/**
 * Also names the browser's tab. Each change of route clears the crumbs and the navigation.
 * @param {Link[]} links
 */
export function setCrumbs(links) {
  fill(crumbs, links.map(link)).hidden = !links.length;
  document.title = [...links.map(({ text }) => text).reverse(), "dirk"].join(" · ");
}

/** @param {Link[]} links */
export function setNavigation(links) {
  fill(navigation, links.map(link)).hidden = !links.length;
}

/** @param {Link} link */
function link({ text, href, current }) {
  return href ? h("a", { href, "aria-current": current ? "page" : null }, text) : h("span", {}, text);
}
