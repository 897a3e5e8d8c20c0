/** Says whether the labels are saved, and shows those that the server refused. */
/** @import { Entry, Outbox } from "../state/outbox.js" */
import { openDialog } from "../../shared/dialog.js";
import { fill, h, update } from "../../shared/dom.js";

/**
 * @param {Outbox} outbox
 * @param {() => string} epoch the task's
 * @param {AbortSignal} signal
 */
export function createSaving(outbox, epoch, signal) {
  const badge = h("span", { id: "saving" });
  const aside = h("button", { class: "danger small", onclick: () => showRefused(outbox, epoch) });
  const warning = h("p", { class: "notice warn", role: "alert" });
  const render = () => {
    const { pending, refused, failure } = outbox;
    const saved = refused.length ? "The rest saved" : "All saved";
    const text = !pending.length ? saved : failure ? `${pending.length} not saved yet` : "Saving…";
    fill(update(badge, { class: `badge ${failure ? "warn" : pending.length ? "" : "good"}` }), text);
    fill(aside, `${refused.length} refused`).hidden = !refused.length;
    const words = failure && `Your latest answers are kept in this browser, and will be sent by themselves. ${failure}`;
    if (warning.textContent !== words) warning.textContent = words;
    warning.hidden = !failure;
  };
  outbox.addEventListener("change", render, { signal });
  addEventListener("beforeunload", (event) => outbox.failure && event.preventDefault(), { signal });
  render();
  return { element: h("div", { class: "row" }, aside, badge), warning };
}

/**
 * @param {Outbox} outbox
 * @param {() => string} epoch
 */
function showRefused(outbox, epoch) {
  const entries = outbox.refused;
  /** @param {Entry} entry */
  const line = ({ labels: [{ rollout, step }, ...more], refusal }) =>
    h(
      "li",
      {},
      h("b", {}, `${rollout}, step ${step}`, more.length > 0 && ` and ${more.length} more`),
      h("p", {}, refusal),
    );
  /** @param {boolean} resend */
  const clear = (resend) => {
    for (const { key, labels } of entries) {
      if (resend) outbox.add(epoch(), labels);
      outbox.discard(key);
    }
    dialog.close();
  };
  const labels = entries.flatMap((entry) => entry.labels);
  const file = URL.createObjectURL(new Blob([JSON.stringify({ labels })], { type: "application/json" }));
  const dialog = openDialog(
    "Refused answers",
    h("p", { class: "muted" }, "These are not in the dataset. They stay in this browser until you decide."),
    h("ul", { class: "refused" }, entries.map(line)),
    h(
      "div",
      { class: "row end" },
      h("button", { class: "danger", onclick: () => clear(false) }, "Discard"),
      h("a", { class: "button", href: file, download: "refused-labels.json" }, "Download"),
      h("button", { class: "primary", onclick: () => clear(true) }, "Send again"),
    ),
  );
  dialog.addEventListener("close", () => URL.revokeObjectURL(file));
}
