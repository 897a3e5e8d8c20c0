/** Creating a task or changing its spec, in a form or as JSON. A refresh never touches what is being edited. */
/** @import { Status } from "../../shared/types.js" */
/** @import { Draft } from "./draft.js" */
import { ApiError, path } from "../../shared/api.js";
import { fill, h } from "../../shared/dom.js";
import { href } from "../../shared/router.js";
import { toast } from "../../shared/toast.js";
import { send } from "../live.js";
import { patch } from "../patch.js";
import { button, callout, field, form, muted, segmented } from "../widgets.js";
import { fromText, NEW_SPEC, toDraft, toSpec, toText } from "./draft.js";
import { formParts, part } from "./parts.js";
import { pointAt } from "./problem.js";

/**
 * @typedef {object} Edit
 * @property {Status | undefined} base the task as the draft began from it
 * @property {string} name
 * @property {Draft} draft
 * @property {string | null} json which stands in for the draft while it is shown
 */

/** @type {[boolean, string][]} */
const MODES = [
  [false, "Form"],
  [true, "JSON"],
];
const CONFLICT = "These settings were changed elsewhere after you opened them. Saving replaces that change.";

/** @type {Map<string | undefined, Edit>} by task, so that a look at another view loses nothing */
const unsaved = new Map();

/**
 * @param {Status} [task]
 * @returns {Edit}
 */
function freshEdit(task) {
  return { base: task, name: task?.name ?? "", draft: toDraft(task?.spec ?? NEW_SPEC), json: null };
}

/** @param {Status} [task] none for a new one */
export function editorView(task) {
  const key = task?.name;
  let edit = unsaved.get(key) ?? freshEdit(task);
  let changes = 0;
  const [body, conflict, state] = [
    h("div", { class: "contents" }),
    h("div", { class: "contents" }),
    h("div", { class: "row" }),
  ];

  function draw() {
    const name = h("input", {
      required: true,
      autocomplete: "off",
      spellcheck: "false",
      name: "task",
      value: edit.name,
    });
    name.oninput = () => (edit.name = name.value.trim());
    const json = h("textarea", { class: "json", rows: 26, spellcheck: "false" }, edit.json);
    json.oninput = () => (edit.json = json.value);
    fill(
      body,
      !task &&
        part(
          "Name",
          "Robots and commands use it. It cannot change.",
          field("Task name", name, "Letters, digits and _ - . :"),
        ),
      edit.json === null
        ? formParts(edit.draft, task)
        : part("Spec", "Every setting, with the learner's.", field("Spec as JSON", json)),
    );
    fill(problem());
    drawState();
  }

  function drawState() {
    const changed = task && edit.base && JSON.stringify(task.spec) !== JSON.stringify(edit.base.spec);
    const load = button("Load the new settings", discard, { class: "small" });
    patch(conflict, changed && callout("conflict", "warn", CONFLICT, load));
    patch(
      state,
      segmented("Edit as", MODES, edit.json !== null, switchTo),
      unsaved.has(key) && [muted("Not saved yet"), button("Discard", discard, { class: "small quiet" })],
    );
  }

  function discard() {
    unsaved.delete(key);
    edit = freshEdit(task);
    draw();
  }

  /** @param {boolean} asJson */
  function switchTo(asJson) {
    try {
      if (asJson) edit.json ??= toText(toSpec(edit.draft));
      else if (edit.json !== null) [edit.draft, edit.json] = [toDraft(fromText(edit.json)), null];
    } catch (error) {
      return void fill(problem(), /** @type {Error} */ (error).message);
    }
    draw();
  }

  async function save() {
    const sentChanges = changes;
    const spec = edit.json === null ? toSpec(edit.draft) : fromText(edit.json);
    const options = { quiet: true, headers: task ? undefined : { "If-None-Match": "*" } };
    /** @type {Status} */
    const saved = await send("PUT", path`/tasks/${edit.name}`, spec, options).catch((error) => {
      if (error instanceof ApiError) pointAt(element, error.message);
      throw error;
    });
    if (changes === sentChanges || !task) unsaved.delete(key);
    if (!task) return void (location.hash = href("tasks", saved.name));
    task = edit.base = saved;
    drawState();
    toast("The settings are saved.");
  }

  const submit = h("button", { class: "primary" }, task ? "Save" : "Create the task");
  const element = form({ class: "card editor" }, save, (message) => [
    body,
    h("div", { class: "save-bar" }, conflict, message, state, submit),
  ]);
  const problem = () => /** @type {HTMLElement} */ (element.querySelector(".problem"));
  element.addEventListener("input", () => {
    changes++;
    unsaved.set(key, edit);
    drawState();
  });
  const warn = (/** @type {Event} */ event) => unsaved.has(key) && event.preventDefault();
  window.addEventListener("beforeunload", warn);
  draw();

  return {
    element,

    /** @param {Status} [now] */
    update(now) {
      if (now && task && now.revision >= task.revision) task = now; // a read may be older than the save's reply
      drawState();
    },

    close: () => window.removeEventListener("beforeunload", warn),
  };
}
