import { byId, h } from "./dom.js";

const SHOWN_MS = { info: 4000, error: 10000 };

/**
 * Shows a short message. A repeat replaces the one on screen.
 * @param {string} message
 * @param {"info" | "error"} [kind]
 */
export function toast(message, kind = "info") {
  const toasts = byId("toasts");
  for (const shown of [...toasts.children]) if (shown.firstChild?.textContent === message) shown.remove();
  /** @type {() => void} */
  const dismiss = () => element.remove();
  const close = h("button", { class: "quiet small", "aria-label": "Dismiss", onclick: dismiss }, "×");
  const element = h("div", { class: `toast ${kind}` }, h("span", {}, message), close);
  toasts.append(element);
  setTimeout(dismiss, SHOWN_MS[kind]);
}
