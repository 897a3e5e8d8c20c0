/** Taking an expert's work out of the dataset, and putting it back. */
/** @import { Status, Withdrawal } from "../../shared/types.js" */
import { path } from "../../shared/api.js";
import { confirmDialog, openDialog } from "../../shared/dialog.js";
import { fill, h } from "../../shared/dom.js";
import { toast } from "../../shared/toast.js";
import { counted, formatClock, formatCount } from "../format.js";
import { send } from "../live.js";
import { ago, button, card, field, form, muted, table } from "../widgets.js";

/**
 * @param {Status} task
 * @param {string} expert
 * @param {string} [text]
 */
export function withdrawButton(task, expert, text) {
  const attributes = { class: "small", "aria-label": text ? null : `Withdraw the work of ${expert}` };
  return button(text ?? "Withdraw", () => askToWithdraw(task, expert), attributes);
}

/**
 * @param {Status} task
 * @param {string} expert
 */
function askToWithdraw(task, expert) {
  const [from, to] = [0, 1].map(() => h("input", { type: "datetime-local" }));
  const retrain = h("input", { type: "checkbox", checked: true });
  const effects = h("ul", { class: "effects", "aria-live": "polite" });
  function explain() {
    const items = effectsOf(task, Boolean(from.value || to.value), retrain.checked);
    fill(
      effects,
      items.map((item) => item && h("li", {}, item)),
    );
  }
  async function submit() {
    const seconds = (/** @type {HTMLInputElement} */ { value }) => (value ? Date.parse(value) / 1000 : undefined);
    const body = { expert, from: seconds(from), to: seconds(to), retrain: retrain.checked };
    /** @type {Withdrawal} */
    const { rows } = await send("POST", path`/tasks/${task.name}/withdrawals`, body, { quiet: true });
    dialog.close();
    toast(`Withdrew ${counted(rows, "row")} of ${expert}.`);
  }
  const dialog = openDialog(
    `Withdraw the work of ${expert}?`,
    form({ class: "stack", oninput: explain }, submit, (problem) => [
      h(
        "div",
        { class: "pairs" },
        field("From", from, "In your time zone. Empty is the start."),
        field("Until before", to, "Empty is now."),
      ),
      h("label", { class: "row" }, retrain, "Retrain at once"),
      effects,
      problem,
      h(
        "div",
        { class: "row end" },
        button("Cancel", () => dialog.close(), { autofocus: true }),
        h("button", { class: "danger" }, "Withdraw"),
      ),
    ]),
  );
  explain();
}

/**
 * @param {Status} task
 * @param {boolean} isPeriod
 * @param {boolean} retrain
 */
function effectsOf({ job, phase, settings }, isPeriod, retrain) {
  const work = isPeriod ? "Their labels and driven steps of that period" : "All their labels and driven steps";
  return [
    `${work} leave the dataset.`,
    retrain
      ? "A new policy is trained from scratch at once, on the rows that remain."
      : "The next training starts from scratch, without them. Until then the policy keeps what it learned from them.",
    retrain && job && `Job ${job.id} is cancelled.`,
    retrain && phase === "labeling" && "This round's queue is dropped.",
    retrain && settings.loop.promote !== "auto" && "Robots keep the current policy until the new one is promoted.",
    "Older dataset versions and policies stay as they are, and you can restore the work.",
    "They can go on labeling until you revoke them under Access.",
  ];
}

/**
 * @param {Status} task
 * @param {Withdrawal[]} withdrawals
 */
export function withdrawalsCard(task, withdrawals) {
  /** @param {Withdrawal} withdrawal */
  function restoreButton({ id, expert, restored }) {
    if (restored !== null) return muted("Restored ", ago(restored));
    const effect =
      "It returns to the dataset, and the next training uses it. A state that they have labeled since keeps the newer label.";
    async function restore() {
      if (!(await confirmDialog(`Restore the work of ${expert}?`, effect, "Restore"))) return;
      await send("DELETE", path`/tasks/${task.name}/withdrawals/${id}`);
      toast(`The work of ${expert} is back in the dataset.`);
    }
    return button("Restore", restore, { class: "small", "aria-label": `Restore the work of ${expert}` });
  }
  if (!withdrawals.length) return null;
  return card(
    "Withdrawals",
    null,
    table("Withdrawals", withdrawals, ({ id }) => id, [
      { title: "Expert", kind: "name", cell: ({ expert }) => h("b", {}, expert) },
      { title: "Period", cell: formatPeriod },
      { title: "Rows", kind: "number", cell: ({ rows }) => formatCount(rows) },
      { title: "Withdrawn", cell: ({ created }) => ago(created) },
      { title: "Actions", unseen: true, kind: "actions", cell: restoreButton },
    ]),
  );
}

/** @param {Withdrawal} withdrawal */
function formatPeriod({ from, to }) {
  if (from === null) return to === null ? "Everything" : `Before ${formatClock(to)}`;
  return to === null ? `From ${formatClock(from)}` : `${formatClock(from)} to ${formatClock(to)}`;
}
