/** The parts that the operator's views are made of. All but form() and copyable() may be patched. */
/** @import { Attributes, Child } from "../shared/dom.js" */
import { ApiError } from "../shared/api.js";
import { fill, h, update } from "../shared/dom.js";
import { href } from "../shared/router.js";
import { capitalised, formatAge, NONE } from "./format.js";

/** @typedef {"" | "good" | "warn" | "bad" | "info"} Tone */

const RECENT_S = 120;

/** @type {WeakSet<EventTarget>} */
const busy = new WeakSet();

/**
 * A button that ignores clicks until its action has ended. It takes `aria-disabled`, which keeps the focus.
 * @param {Child} label
 * @param {() => unknown} action
 * @param {Attributes} [attributes]
 */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.onclick = async (event) => {
    const target = /** @type {HTMLElement} */ (event.currentTarget);
    if (busy.has(target) || target.ariaDisabled === "true") return;
    busy.add(target);
    try {
      await action();
    } finally {
      busy.delete(target);
    }
  };
  return element;
}

/**
 * @param {Child} text
 * @param {Tone} [tone]
 */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {Child[]} children */
export function muted(...children) {
  return h("span", { class: "muted" }, children);
}

/**
 * @param {string} title
 * @param {Child} aside beside the title
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  const heading = h("div", { class: "row spread" }, h("h2", {}, title), aside);
  return h("section", { class: "card stack", "aria-label": title }, heading, content);
}

/**
 * Something that needs the operator, with the ways to deal with it.
 * @param {string} key
 * @param {Tone} tone
 * @param {Child} text
 * @param {Child[]} actions
 */
export function callout(key, tone, text, ...actions) {
  const attributes = { class: `notice callout ${tone}`, "data-key": key };
  return h("div", attributes, h("p", {}, text), h("div", { class: "row" }, actions));
}

/**
 * @param {string} title
 * @param {Child} text
 * @param {Child[]} actions
 */
export function empty(title, text, ...actions) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, text), actions);
}

export function missingView() {
  const home = h("a", { class: "button", href: href() }, "Go to the tasks");
  return { element: empty("There is no such page", "Check its address.", home), update() {} };
}

/**
 * @param {[string, Child][]} entries
 * @param {string} [kind] `facts` for small ones, or `figures`
 */
export function facts(entries, kind = "facts") {
  const pairs = entries.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value ?? NONE)));
  return h("dl", { class: kind }, pairs);
}

/**
 * @template Row
 * @typedef {{ title: string, cell: (row: Row) => Child, kind?: string, unseen?: boolean }} Column
 *   `kind` is its cells' class, and an `unseen` title is for screen readers
 */

/**
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} keyOf
 * @param {Column<Row>[]} columns
 */
export function table(label, rows, keyOf, columns) {
  const titles = columns.map(({ title, kind, unseen }) =>
    h("th", { class: kind }, h("span", { class: unseen ? "visually-hidden" : null }, title)),
  );
  const cells = (/** @type {Row} */ row) =>
    columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row) ?? NONE));
  const body = rows.map((row) => h("tr", { "data-key": keyOf(row) }, cells(row)));
  return h(
    "div",
    { class: "table", role: "group", "aria-label": label, tabindex: 0 },
    h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, body)),
  );
}

/** @param {number} time */
export function ago(time) {
  const date = new Date(1000 * time);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, formatAge(time));
}

/** @param {number | null} time when someone was last heard from */
export function presence(time) {
  const recent = time !== null && Date.now() / 1000 - time < RECENT_S;
  return h("span", { class: recent ? "presence good" : "presence" }, time === null ? "never" : ago(time));
}

/**
 * Buttons of which one is pressed.
 * @template Value
 * @param {string} label
 * @param {[Value, string][]} choices
 * @param {Value} chosen
 * @param {(value: Value) => unknown} choose
 */
export function segmented(label, choices, chosen, choose) {
  const buttons = choices.map(([value, text]) =>
    button(text, () => choose(value), { "aria-pressed": value === chosen }),
  );
  return h("div", { class: "segmented", role: "group", "aria-label": label }, buttons);
}

/** @param {(string | [string | number, string])[]} choices a value alone, or with its text */
export function options(choices) {
  return choices.map((choice) => {
    const [value, text] = typeof choice === "string" ? [choice, capitalised(choice)] : choice;
    return h("option", { value, "data-key": value }, text);
  });
}

let hints = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  const id = `field-${++hints}`;
  update(control, { id, "aria-describedby": hint && `${id}-hint` });
  return h(
    "div",
    { class: "field" },
    h("label", { for: id }, label),
    control,
    hint && h("small", { id: `${id}-hint` }, hint),
  );
}

/**
 * A form that is sent once at a time. `submit` asks the server quietly, and a refusal appears in `problem`.
 * @param {Attributes} attributes
 * @param {() => Promise<unknown>} submit
 * @param {(problem: HTMLElement) => Child} content
 */
export function form(attributes, submit, content) {
  const problem = h("p", { class: "notice bad problem", role: "alert" });
  const element = h("form", attributes, content(problem));
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (busy.has(element)) return;
    busy.add(element);
    fill(problem);
    try {
      await submit();
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof SyntaxError)) throw error;
      fill(problem, error.message);
    } finally {
      busy.delete(element);
    }
  };
  return element;
}

/**
 * @param {string} label
 * @param {string} text
 */
export function copyable(label, text) {
  const input = h("input", {
    readonly: true,
    autofocus: true,
    value: text,
    "aria-label": label,
  });
  input.onfocus = () => input.select();
  const outcome = h("span", { class: "muted", role: "status" });
  async function copy() {
    input.select();
    try {
      await navigator.clipboard.writeText(text);
      fill(outcome, "Copied.");
    } catch {
      input.focus(); // browsers keep the clipboard from pages that are served over plain HTTP
      fill(outcome, "It is selected: copy it with the keyboard.");
    }
  }
  return h("div", { class: "copyable" }, input, button("Copy", copy, { class: "primary" }), outcome);
}
