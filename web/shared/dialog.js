/** @import { Child } from "./dom.js" */
import { h } from "./dom.js";

/**
 * Opens a modal dialog, which leaves the page when it closes.
 * @param {string} title
 * @param {Child[]} content
 */
export function openDialog(title, ...content) {
  const close = h("button", { class: "quiet small", "aria-label": "Close", onclick: () => dialog.close() }, "×");
  const dialog = h("dialog", { "aria-label": title });
  dialog.onclose = () => dialog.remove();
  dialog.append(h("div", { class: "row spread" }, h("h2", {}, title), close), h("div", { class: "stack" }, content));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something that is hard to take back.
 * @param {string} title
 * @param {Child} consequence
 * @param {string} verb on the button that agrees
 * @returns {Promise<boolean>}
 */
export function confirmDialog(title, consequence, verb) {
  const buttons = h(
    "form",
    { method: "dialog", class: "row end" },
    h("button", { autofocus: true }, "Cancel"),
    h("button", { class: "danger", value: "yes" }, verb),
  );
  const dialog = openDialog(title, h("p", {}, consequence), buttons);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}
