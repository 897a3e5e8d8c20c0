/** A task's robots: when each was last seen, and which policy it runs. */
/** @import { Policy, Robot, Status } from "../shared/types.js" */
/** @import { TaskView } from "./live.js" */
import { api, path } from "../shared/api.js";
import { openDialog } from "../shared/dialog.js";
import { h } from "../shared/dom.js";
import { href } from "../shared/router.js";
import { askForToken } from "./credentials.js";
import { formatCount } from "./format.js";
import { read, send } from "./live.js";
import { patch } from "./patch.js";
import { ago, badge, button, card, empty, field, form, muted, options, presence, table } from "./widgets.js";

/** @returns {TaskView} */
export function robotsView() {
  const element = h("div");
  return {
    element,
    async update(task) {
      /** @type {{ robots: Robot[] }} */
      const { robots } = await read(path`/tasks/${task.name}/robots`);
      const add = button("Add a robot", () => askForToken("robot"), { class: "small" });
      const none = () => empty("There is no robot yet", "Each robot gets a token, and appears here under its name.");
      patch(element, card("Robots", add, robots.length ? robotTable(task, robots) : none()));
    },
  };
}

/**
 * @param {Status} task
 * @param {Robot[]} robots
 */
function robotTable(task, robots) {
  /** @param {Robot} robot */
  function rolloutsLink({ name, rollouts }) {
    const route = href("tasks", task.name, "rollouts") + path`?robot=${name}`;
    return rollouts ? h("a", { href: route }, formatCount(rollouts)) : "0";
  }
  return table("Robots", robots, ({ name }) => name, [
    { title: "Robot", kind: "name", cell: ({ name }) => h("b", {}, name) },
    { title: "Last seen", cell: ({ last_seen }) => presence(last_seen) },
    {
      title: "Last upload",
      kind: "wide-only",
      cell: ({ last_upload }) => (last_upload === null ? null : ago(last_upload)),
    },
    { title: "Rollouts", kind: "number", cell: rolloutsLink },
    { title: "Last drove", cell: ({ policy }) => (policy === null ? null : `Policy ${policy}`) },
    { title: "Gets", cell: (robot) => assignment(task, robot) },
    { title: "Actions", unseen: true, kind: "actions", cell: (robot) => pinButton(task, robot) },
  ]);
}

/**
 * @param {Status} task
 * @param {Robot} robot
 */
function assignment({ candidate }, { pin, trial }) {
  if (pin !== null) return badge(`Pinned to policy ${pin}`, "warn");
  if (trial) return badge(candidate === null ? "Each candidate" : `Candidate ${candidate}`, "info");
  return muted("The current policy");
}

/**
 * @param {Status} task
 * @param {Robot} robot
 */
function pinButton(task, { name, pin }) {
  const route = path`/tasks/${task.name}/pins`;
  const verb = pin === null ? "Pin" : "Unpin";
  const disabled = task.policy === null && task.candidate === null;
  const attributes = { class: "small", "aria-label": `${verb} ${name}`, "aria-disabled": disabled };
  if (pin !== null) return button(verb, () => send("POST", route, { robot: name, policy: null }), attributes);

  async function choose() {
    /** @type {{ policies: Policy[] }} */
    const { policies } = await api("GET", path`/tasks/${task.name}/policies`);
    const choices = options(
      policies.toReversed().map(({ version, state }) => [version, `Policy ${version} (${state})`]),
    );
    const select = h("select", { autofocus: true }, choices);
    async function submit() {
      await send("POST", route, { robot: name, policy: Number(select.value) }, { quiet: true });
      dialog.close();
    }
    const dialog = openDialog(
      `Pin ${name}`,
      form({ class: "stack" }, submit, (problem) => [
        field("Policy", select, "It keeps this policy through promotions and rollbacks, until you unpin it."),
        problem,
        h("div", { class: "row end" }, h("button", { class: "primary" }, "Pin")),
      ]),
    );
  }
  return button(verb, choose, attributes);
}
