import { update } from "../../shared/dom.js";

/**
 * Marks and focuses the control whose path a message of the server's begins with.
 * @param {HTMLFormElement} form
 * @param {string} message
 */
export function pointAt(form, message) {
  const [named] = message.split(/\[|: /);
  for (const control of /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[name]"))) {
    const row = control.closest("[data-field]")?.getAttribute("data-field");
    if ((row ? `observation.${row}.` : "") + control.name !== named) continue;
    update(control, { "aria-invalid": true }).focus();
    control.addEventListener("input", () => update(control, { "aria-invalid": null }), { once: true });
    return;
  }
}
