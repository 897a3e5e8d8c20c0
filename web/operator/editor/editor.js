/** Creating a task or changing its spec, in a form or as JSON. A refresh never touches what is being edited. */
/** @import { Child } from "../../shared/dom.js" */
/** @import { Status } from "../../shared/types.js" */
import { ApiError, path } from "../../shared/api.js";
import { fill, h, update } from "../../shared/dom.js";
import { href } from "../../shared/router.js";
import { toast } from "../../shared/toast.js";
import { send } from "../live.js";
import { patch } from "../patch.js";
import { button, callout, field, form, segmented } from "../widgets.js";
import { fromText, NEW_SPEC, toDraft, toSpec, toText } from "./draft.js";
import { labelingControls, promotionControls, roundControls } from "./loop.js";
import { actionControls, observationControls } from "./spaces.js";

/** @param {Status} [task] none for a new one */
export function editorView(task) {
  /** The server's spec that the draft began from. */
  let base = task;
  let draft = toDraft(task?.spec ?? NEW_SPEC);
  let asJson = false;
  const name = h("input", { required: true, autocomplete: "off", spellcheck: "false", name: "task" });
  const json = h("textarea", { class: "json", rows: 26, spellcheck: "false" });
  const [modes, body, conflict] = [h("div"), h("div", { class: "contents" }), h("div", { class: "contents" })];

  function draw() {
    patch(
      modes,
      segmented(
        "Edit as",
        [
          [false, "Form"],
          [true, "JSON"],
        ],
        asJson,
        switchTo,
      ),
    );
    if (asJson)
      return void fill(body, part("Spec", "Every setting, with those of the learner.", field("Spec as JSON", json)));
    const holdsData = Boolean(base?.counts.rollouts);
    const fixed = holdsData ? " The task holds data, so types and sizes are fixed." : "";
    fill(
      body,
      part(
        "Observation",
        `What the robot records at each step. Experts see every field.${fixed}`,
        observationControls(draft, holdsData),
      ),
      part("Action", "What the policy outputs, and what experts label.", actionControls(draft)),
      part(
        "Promotion",
        "When should a newly trained policy reach the robots?",
        promotionControls(draft, task && "auto"),
      ),
      part("Rounds", "Few labels a round and frequent training save the most expert time.", roundControls(draft)),
      part(
        "Labeling",
        "The expert's page. Its other settings and the learner's are under JSON.",
        labelingControls(draft),
      ),
    );
  }

  /** @param {boolean} wanted */
  function switchTo(wanted) {
    if (wanted === asJson) return;
    const problem = /** @type {HTMLElement} */ (element.querySelector(".problem"));
    try {
      if (wanted) json.value = toText(toSpec(draft));
      else draft = toDraft(fromText(json.value));
    } catch (error) {
      return void fill(problem, /** @type {Error} */ (error).message);
    }
    fill(problem);
    asJson = wanted;
    draw();
  }

  async function save() {
    element.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
    const target = task?.name ?? name.value.trim();
    const options = { quiet: true, headers: task ? undefined : { "If-None-Match": "*" } };
    try {
      base = await send("PUT", path`/tasks/${target}`, asJson ? fromText(json.value) : toSpec(draft), options);
    } catch (error) {
      if (error instanceof ApiError) pointAt(element, error.message);
      throw error;
    }
    if (task) toast("The settings are saved.");
    else location.hash = href("tasks", target);
  }

  /** @param {Status} newer */
  function load(newer) {
    [base, draft] = [newer, toDraft(newer.spec)];
    json.value = toText(newer.spec);
    patch(conflict);
    draw();
  }

  const element = form({ class: "card editor" }, save, (problem) => [
    !task &&
      part(
        "Name",
        "Robots and commands use it. It cannot change.",
        field("Task name", name, "Letters, digits and _ - . :"),
      ),
    body,
    h(
      "div",
      { class: "save-bar" },
      conflict,
      problem,
      modes,
      h("button", { class: "primary" }, task ? "Save" : "Create the task"),
    ),
  ]);
  draw();
  return {
    element,

    /** @param {Status} [now] */
    update(now) {
      if (!now || !base || now.revision < base.revision) return;
      const changed = JSON.stringify(now.spec) !== JSON.stringify(base.spec);
      const text = "These settings were changed elsewhere after you opened them. Saving replaces that change.";
      patch(
        conflict,
        changed &&
          callout(
            "conflict",
            "warn",
            text,
            button("Load the new settings", () => load(now), { class: "small" }),
          ),
      );
    },
  };
}

/**
 * @param {string} title
 * @param {string} purpose
 * @param {Child} controls
 */
function part(title, purpose, controls) {
  const about = h("div", {}, h("h2", {}, title), h("p", { class: "muted" }, purpose));
  return h("section", { class: "part", "aria-label": title }, about, h("div", { class: "stack" }, controls));
}

/**
 * Marks and focuses the control that a message of the server's begins with the path of.
 * @param {HTMLFormElement} element
 * @param {string} message
 */
function pointAt(element, message) {
  const [named] = message.split(/\[|: /);
  for (const control of /** @type {NodeListOf<HTMLInputElement>} */ (element.querySelectorAll("[name]"))) {
    const row = control.closest("[data-field]")?.getAttribute("data-field");
    if ((row ? `observation.${row}.` : "") + control.name === named)
      return update(control, { "aria-invalid": true }).focus();
  }
}
