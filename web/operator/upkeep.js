/** Looking after the data: the whole server's backup and check, and removing a task's data for good. */
/** @import { Status } from "../shared/types.js" */
/** @import { TaskView, View } from "./live.js" */
import { api, ApiError, path } from "../shared/api.js";
import { confirmDialog, openDialog } from "../shared/dialog.js";
import { fill, h } from "../shared/dom.js";
import { camerasOf } from "../shared/player/recording.js";
import { href } from "../shared/router.js";
import { toast } from "../shared/toast.js";
import { counted, formatBytes } from "./format.js";
import { send } from "./live.js";
import { button, card, field, form } from "./widgets.js";

/** @returns {View} */
export function serverUpkeepView() {
  const outcome = h("div", { class: "stack", role: "status" });
  async function check() {
    fill(outcome, h("p", { class: "muted" }, "Reading everything…"));
    /** @type {{ problems: string[], tasks: number, rollouts: number }} */
    const { problems, tasks, rollouts } = await api("GET", "/check").finally(() => fill(outcome));
    const sound = `No problem was found in ${counted(tasks, "task")}, with ${counted(rollouts, "rollout")}.`;
    fill(
      outcome,
      problems.length
        ? problems.map((text) => h("p", { class: "notice bad" }, text))
        : h("p", { class: "notice good" }, sound),
    );
  }
  const download = h("a", { class: "button primary", href: "/api/v1/backup", download: true }, "Download a backup");
  const element = h(
    "div",
    { class: "stack" },
    card(
      "Backup",
      download,
      h(
        "p",
        { class: "muted" },
        "One moment of every task, taken while work goes on. The download starts once the server has made its copy. ",
        h("code", {}, "dirk restore"),
        " puts it back.",
      ),
    ),
    card(
      "Check",
      button("Check now", check),
      h(
        "p",
        { class: "muted" },
        "Reads every rollout and policy, and holds the counts against the log. It changes nothing.",
      ),
      outcome,
    ),
  );
  return { element, update() {} };
}

/**
 * @param {Status} first
 * @returns {TaskView}
 */
export function taskUpkeepView(first) {
  let task = first;
  const remove = button("Delete the task", () => askToDelete(task), { class: "danger" });
  const element = h(
    "div",
    { class: "stack" },
    camerasOf(task).length > 0 && pruneCard(task),
    card(
      "Delete",
      remove,
      h(
        "p",
        { class: "muted" },
        "Removes the task with its rollouts, labels, policies and jobs. Only a backup brings it back.",
      ),
    ),
  );
  return { element, update: (status) => void (task = status) };
}

/** @param {Status} task */
function pruneCard({ name }) {
  const days = h("input", { type: "number", min: 0, step: "any", value: 30, required: true });
  async function prune() {
    const route = path`/tasks/${name}/prune`;
    const before = Date.now() / 1000 - 86400 * days.valueAsNumber;
    const { rollouts, steps, bytes } = await api("POST", route, { before, dry_run: true }, { quiet: true });
    if (!steps) return toast("There is nothing to prune.");
    const loss = `This removes for good the frames of ${counted(steps, "step")} in ${counted(rollouts, "rollout")}, ${formatBytes(bytes)}.`;
    if (await confirmDialog("Prune old frames?", loss, "Prune"))
      toast(`Pruned ${formatBytes((await send("POST", route, { before }, { quiet: true })).bytes)} of frames.`);
  }
  return card(
    "Prune old frames",
    null,
    h(
      "p",
      { class: "muted" },
      "Each labeled, driven or queued step keeps its frames, with its history and its lead-up. The other steps turn grey, and take no label.",
    ),
    form({ class: "stack" }, prune, (problem) => [
      h("div", { class: "row prune" }, field("Older than, in days", days), h("button", {}, "Count the frames")),
      problem,
    ]),
  );
}

/** @param {Status} task */
function askToDelete({ name, counts }) {
  const typed = h("input", { autofocus: true, autocomplete: "off", spellcheck: "false" });
  async function remove() {
    if (typed.value.trim() !== name) throw new ApiError(422, `That is not "${name}".`);
    await api("DELETE", path`/tasks/${name}`, undefined, { quiet: true });
    location.hash = href();
    toast(`Deleted ${name}.`);
  }
  openDialog(
    `Delete ${name}?`,
    h(
      "p",
      {},
      `This removes for good ${counted(counts.rollouts, "rollout")}, ${counted(counts.labels, "label")} and every policy.`,
    ),
    form({ class: "stack" }, remove, (problem) => [
      field("Type the task's name", typed),
      problem,
      h("div", { class: "row end" }, h("button", { class: "danger" }, "Delete")),
    ]),
  );
}

/**
 * @param {Status} task
 * @param {string} id
 */
export function purgeButton({ name }, id) {
  const loss =
    "This erases it and its labels for good, from every dataset version and from the disk. The job under way starts over. Older backups, exports and trained policies stay as they are.";
  async function purge() {
    if (!(await confirmDialog(`Purge ${id}?`, loss, "Purge"))) return;
    await api("DELETE", path`/tasks/${name}/rollouts/${id}`);
    location.hash = href("tasks", name, "rollouts");
    toast(`Purged ${id}.`);
  }
  return button("Purge for good", purge, { class: "danger" });
}
