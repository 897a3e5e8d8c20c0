/** Who has worked on a task, at what pace and how well. */
/** @import { Expert, Status, Withdrawal } from "../shared/types.js" */
/** @import { TaskView } from "./live.js" */
import { path } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { askForInvitation } from "./credentials.js";
import { formatCount, formatDuration, formatPercent } from "./format.js";
import { read } from "./live.js";
import { patch } from "./patch.js";
import { qualityCard, suspectCallouts } from "./quality/measures.js";
import { withdrawalsCard, withdrawButton } from "./quality/withdrawals.js";
import { button, card, empty, presence, table } from "./widgets.js";

const LEGEND =
  "The counts include withdrawn work. Time counts labeling and driving. Pace is over the labels that reported their time. An expert who sees the " +
  "policy's action before answering tends to accept it, so keep that share low.";

/** @returns {TaskView} */
export function expertsView() {
  const element = h("div", { class: "stack" });
  return {
    element,
    async update(task) {
      /** @type {[{ experts: Expert[] }, { withdrawals: Withdrawal[] }]} */
      const [{ experts }, { withdrawals }] = await Promise.all([
        read(path`/tasks/${task.name}/experts`),
        read(path`/tasks/${task.name}/withdrawals`),
      ]);
      const invite = button("Invite an expert", () => askForInvitation(task.name), { class: "small" });
      const none = () =>
        empty("Nobody has worked on this task yet", "Experts appear here with their first label or demonstration.");
      patch(
        element,
        suspectCallouts(task, experts),
        card("Experts", invite, experts.length ? [expertTable(task, experts), h("small", {}, LEGEND)] : none()),
        qualityCard(task, experts),
        withdrawalsCard(task, withdrawals),
      );
    },
  };
}

/**
 * @param {Status} task
 * @param {Expert[]} experts
 */
function expertTable(task, experts) {
  /** @param {Expert} expert */
  const pace = ({ seconds_per_label: seconds }) => (seconds === null ? null : `${formatDuration(seconds)} a label`);
  return table("Experts", experts, ({ name }) => name, [
    { title: "Expert", kind: "name", cell: ({ name }) => h("b", {}, name) },
    { title: "Last active", cell: ({ last_active }) => presence(last_active) },
    { title: "Labels", kind: "number", cell: ({ labels }) => formatCount(labels) },
    { title: "Skips", kind: "number wide-only", cell: ({ skips }) => formatCount(skips) },
    { title: "Steps driven", kind: "number", cell: ({ driven_steps }) => formatCount(driven_steps) },
    { title: "Time", kind: "number", cell: ({ seconds }) => formatDuration(seconds) },
    { title: "Pace", kind: "number", cell: pace },
    {
      title: "Saw the policy",
      kind: "number",
      cell: ({ labels, saw_policy }) => (labels ? formatPercent(saw_policy / labels) : null),
    },
    { title: "Actions", unseen: true, kind: "actions", cell: ({ name }) => withdrawButton(task, name) },
  ]);
}
