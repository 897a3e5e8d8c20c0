/** Choosing the current policy: promoting, rejecting and rolling back. */
/** @import { Policy, Status } from "../../shared/types.js" */
import { path } from "../../shared/api.js";
import { confirmDialog } from "../../shared/dialog.js";
import { h } from "../../shared/dom.js";
import { href } from "../../shared/router.js";
import { toast } from "../../shared/toast.js";
import { counted } from "../format.js";
import { send } from "../live.js";
import { button, callout } from "../widgets.js";

/**
 * @param {Status} task
 * @param {number} version
 */
async function makeCurrent(task, version) {
  await send("PUT", path`/tasks/${task.name}/policies/current`, { version });
  toast(`Policy ${version} is now the current one.`);
}

/**
 * @param {Status} task
 * @param {number} version
 * @param {boolean} [named] whether the button's text names the policy
 */
export function rollBackButton(task, version, named = false) {
  const verb = version < (task.policy ?? 0) ? "Roll back" : "Switch";
  const label = `${verb} to policy ${version}`;
  const effects = [
    "Robots that are not pinned switch to it after their episode, and the next training starts from it.",
    task.job && `Job ${task.job.id} is cancelled.`,
    task.phase === "labeling" && "This round's queue is dropped.",
    task.candidate !== null && `Candidate ${task.candidate} is rejected.`,
    "The round goes back to collecting. Every label and every policy is kept.",
  ];
  async function rollBack() {
    if (await confirmDialog(`${label}?`, effects.filter(Boolean).join(" "), verb)) await makeCurrent(task, version);
  }
  return button(named ? label : verb, rollBack, { class: "small", "aria-label": label });
}

/**
 * The decisions that wait for the operator.
 * @param {Status} task
 * @param {Policy[]} policies
 */
export function policyCallouts(task, policies) {
  const candidate = policies.find(({ state }) => state === "candidate");
  const current = policies.find(({ state }) => state === "current");
  return [
    candidate && candidateCallout(task, candidate),
    current?.regression && current.parent !== null && regressionCallout(task, current.version, current.parent),
  ];
}

/**
 * @param {Status} task
 * @param {Policy} candidate
 */
function candidateCallout(task, { version, success, return: reward, regression }) {
  const { promote, trial_robots, trial_episodes } = task.settings.loop;
  const results = Math.max(success?.episodes ?? 0, reward?.episodes ?? 0);
  const text =
    promote === "trial"
      ? ` is on trial with ${trial_robots?.join(", ")}: it is promoted if it does no worse in ${counted(trial_episodes, "episode")}, and has driven ${results}.`
      : " waits for your decision. To try it first, pin a robot to it.";
  async function reject() {
    await send("DELETE", path`/tasks/${task.name}/policies/candidate`);
    toast(`Policy ${version} is rejected.`);
  }
  return callout(
    `candidate ${version}`,
    regression ? "bad" : "warn",
    [h("b", {}, `Policy ${version}`), text, regression && " So far it does worse than its parent."],
    task.policy !== null && compareLink(task, task.policy, version),
    button("Reject", reject, { class: "small" }),
    button("Promote", () => makeCurrent(task, version), { class: "small primary" }),
  );
}

/**
 * @param {Status} task
 * @param {number} version
 * @param {number} parent
 */
function regressionCallout(task, version, parent) {
  return callout(
    `regression ${version}`,
    "bad",
    [
      h("b", {}, `Policy ${version} is a regression.`),
      ` It does worse than policy ${parent}, by more than chance explains.`,
    ],
    compareLink(task, parent, version),
    rollBackButton(task, parent, true),
  );
}

/**
 * @param {Status} task
 * @param {number} first
 * @param {number} second
 */
function compareLink(task, first, second) {
  const route = `${href("tasks", task.name, "policies")}?first=${first}&second=${second}`;
  return h("a", { class: "button small", href: route }, "Compare");
}
