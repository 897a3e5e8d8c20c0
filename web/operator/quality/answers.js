/** States whose right action the operator knows, against which experts are measured. */
/** @import { Action, KnownAnswer, State, Status } from "../../shared/types.js" */
import { path } from "../../shared/api.js";
import { openDialog } from "../../shared/dialog.js";
import { h } from "../../shared/dom.js";
import { href } from "../../shared/router.js";
import { toast } from "../../shared/toast.js";
import { counted } from "../format.js";
import { send } from "../live.js";
import { button, card, field, form, muted, options, table } from "../widgets.js";
import { dimensionsOf, formatAction } from "./actions.js";
import { settingsLink } from "./measures.js";

const PURPOSE = "Experts are measured against a known answer. They never see it, and it is not trained on.";

/**
 * @param {Status} task
 * @param {State} state
 * @param {Action | null} action null removes it
 * @param {boolean} [quiet]
 */
export async function setAnswer(task, { rollout, step }, action, quiet) {
  await send("POST", path`/tasks/${task.name}/answers`, { answers: [{ rollout, step, action }] }, { quiet });
  toast(`Step ${step} of ${rollout} has ${action === null ? "no known answer any more" : "a known answer"}.`);
}

/**
 * @template {State} Item
 * @param {Item[]} items
 * @param {State | undefined} state
 */
export function findState(items, state) {
  return items.find(({ rollout, step }) => rollout === state?.rollout && step === state.step);
}

/**
 * A link to the rollout's replay, at the step.
 * @param {Status} task
 * @param {State} state
 */
export function stateLink(task, { rollout, step }) {
  return h("a", { href: href("tasks", task.name, "rollouts", rollout, step) }, `${rollout}, step ${step}`);
}

/**
 * @param {Status} task
 * @param {State} state
 * @param {number[]} start what the form holds at first; a discrete action is its one value
 */
export function askForAnswer(task, state, start) {
  const { type, names = [] } = task.spec.action;
  const choice = h("select", {}, options(names.map((name, index) => [index, name])));
  choice.selectedIndex = start[0];
  const values = dimensionsOf(task).map(({ name, unit, low, high }, index) => {
    const [min, max] = [low, high].map((end) => (Number.isFinite(end) ? end : null));
    const value = Math.max(low, Math.min(high, Number(start[index]?.toPrecision(6))));
    const input = h("input", { type: "number", step: "any", required: true, min, max, value });
    return { input, element: field(unit ? `${name} (${unit})` : name, input) };
  });
  async function submit() {
    const action = type === "discrete" ? choice.selectedIndex : values.map(({ input }) => input.valueAsNumber);
    await setAnswer(task, state, action, true);
    dialog.close();
  }
  const dialog = openDialog(
    `The right action at step ${state.step}`,
    form({ class: "stack" }, submit, (problem) => [
      h("p", { class: "muted" }, PURPOSE),
      h(
        "div",
        { class: "pairs" },
        type === "discrete" ? field("Action", choice) : values.map(({ element }) => element),
      ),
      problem,
      h("div", { class: "row end" }, h("button", { class: "primary" }, "Set the answer")),
    ]),
  );
  (type === "discrete" ? choice : values[0].input).focus();
}

/**
 * @param {Status} task
 * @param {KnownAnswer[]} answers
 */
export function answersCard(task, answers) {
  /** @param {KnownAnswer} answer */
  const removeButton = (answer) =>
    button("Remove", () => setAnswer(task, answer, null), {
      class: "small",
      "aria-label": `Remove the answer at step ${answer.step} of ${answer.rollout}`,
    });
  const unused = answers.length > 0 && !task.settings.quality?.known;
  return card(
    "Known answers",
    answers.length > 0 && muted(counted(answers.length, "state")),
    h("p", { class: "muted" }, PURPOSE, " Set one from a rollout's replay, or from a dispute."),
    unused &&
      h("p", { class: "notice warn" }, "No expert is asked these until they have a share in ", settingsLink(task), "."),
    answers.length > 0 &&
      table("Known answers", answers, ({ rollout, step }) => `${step} ${rollout}`, [
        { title: "State", kind: "name", cell: (answer) => stateLink(task, answer) },
        { title: "Action", kind: "name", cell: ({ action }) => formatAction(task, action) },
        { title: "Actions", unseen: true, kind: "actions", cell: removeButton },
      ]),
  );
}
