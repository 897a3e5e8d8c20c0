/** Who has worked on a task, and at what pace. */
/** @import { Expert } from "../shared/types.js" */
/** @import { TaskView } from "./live.js" */
import { path } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { askForInvitation } from "./credentials.js";
import { formatCount, formatDuration, formatPercent } from "./format.js";
import { read } from "./live.js";
import { patch } from "./patch.js";
import { button, card, empty, presence, table } from "./widgets.js";

const LEGEND =
  "Time counts labeling and driving. Pace is over the labels that reported their time. An expert who sees the " +
  "policy's action before answering tends to accept it, so keep that share low.";

/** @returns {TaskView} */
export function expertsView() {
  const element = h("div");
  return {
    element,
    async update(task) {
      /** @type {{ experts: Expert[] }} */
      const { experts } = await read(path`/tasks/${task.name}/experts`);
      const invite = button("Invite an expert", () => askForInvitation(task.name), { class: "small" });
      const none = () =>
        empty("Nobody has worked on this task yet", "Experts appear here with their first label or demonstration.");
      patch(element, card("Experts", invite, experts.length ? [expertTable(experts), h("small", {}, LEGEND)] : none()));
    },
  };
}

/** @param {Expert[]} experts */
function expertTable(experts) {
  /** @param {Expert} expert */
  const pace = ({ seconds_per_label: seconds }) => (seconds === null ? null : `${formatDuration(seconds)} a label`);
  return table("Experts", experts, ({ name }) => name, [
    { title: "Expert", kind: "name", cell: ({ name }) => h("b", {}, name) },
    { title: "Last active", cell: ({ last_active }) => presence(last_active) },
    { title: "Labels", kind: "number", cell: ({ labels }) => formatCount(labels) },
    { title: "Skips", kind: "number", cell: ({ skips }) => formatCount(skips) },
    { title: "Steps driven", kind: "number", cell: ({ driven_steps }) => formatCount(driven_steps) },
    { title: "Time", kind: "number", cell: ({ seconds }) => formatDuration(seconds) },
    { title: "Pace", kind: "number", cell: pace },
    {
      title: "Saw the policy",
      kind: "number",
      cell: ({ labels, saw_policy }) => (labels ? formatPercent(saw_policy / labels) : null),
    },
  ]);
}
