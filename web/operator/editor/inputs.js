/** Controls that each write one setting. An emptied one removes its setting, which leaves it to the default. */
/** @import { Attributes, Child } from "../../shared/dom.js" */
/** @import { Settings } from "./draft.js" */
import { h } from "../../shared/dom.js";
import { field, options } from "../widgets.js";

/**
 * @param {Settings} settings
 * @param {string} prefix of the settings' paths, which become the controls' names, as in the server's messages
 */
export function inputsFor(settings, prefix) {
  /**
   * @template {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control
   * @param {Control} control
   * @param {string} key
   * @param {(text: string) => unknown} parse
   */
  function bind(control, key, parse) {
    control.name = prefix + key;
    control.value = [settings[key] ?? []].flat().join(", ");
    control.addEventListener("input", () => {
      if (control.value.trim() === "") delete settings[key];
      else settings[key] = parse(control.value);
    });
    return control;
  }

  /** @type {(key: string, attributes: Attributes, parse: (item: string) => unknown) => HTMLInputElement} */
  const list = (key, attributes, parse) =>
    bind(h("input", { spellcheck: "false", ...attributes }), key, (text) =>
      text.split(",").map((item) => parse(item.trim())),
    );

  return {
    /** @type {(key: string, attributes?: Attributes) => HTMLInputElement} */
    number: (key, attributes) => bind(h("input", { type: "number", step: "any", ...attributes }), key, Number),

    /** @type {(key: string, attributes?: Attributes) => HTMLInputElement} */
    names: (key, attributes = {}) => list(key, attributes, String),

    /**
     * What is no number is sent as it was typed, for the server to refuse by name.
     * @type {(key: string, placeholder?: string) => HTMLInputElement}
     */
    numbers: (key, placeholder = "None") =>
      list(key, { placeholder }, (item) => (item === "" ? null : Number.isFinite(Number(item)) ? Number(item) : item)),

    /** @param {string} key */
    word: (key) => bind(h("input", { spellcheck: "false", placeholder: "None" }), key, (text) => text.trim()),

    /** @param {string} key */
    text: (key) => bind(h("textarea", { rows: 3 }), key, String),

    /** @type {(key: string, choices: Parameters<typeof options>[0]) => HTMLSelectElement} the first is the default */
    choice(key, choices) {
      const select = bind(h("select", {}, options(choices)), key, String);
      if (settings[key] == null) select.selectedIndex = 0;
      return select;
    },

    /** @type {(key: string, label: string, usual: boolean) => HTMLLabelElement} */
    flag(key, label, usual) {
      const box = h("input", { type: "checkbox", name: prefix + key, checked: Boolean(settings[key] ?? usual) });
      box.oninput = () => (box.checked === usual ? delete settings[key] : (settings[key] = box.checked));
      return h("label", { class: "row" }, box, label);
    },
  };
}

/**
 * @param {ReturnType<typeof inputsFor>} inputs
 * @param {string[][]} numbers each a key, a label, a placeholder and a hint
 */
export function numberFields(inputs, numbers) {
  return numbers.map(([key, label, placeholder, hint]) => field(label, inputs.number(key, { placeholder }), hint));
}

/**
 * Controls for a section of the spec that is there only while it holds a setting.
 * @param {Settings} parent
 * @param {string} path of the section, which ends with its key in `parent`
 * @param {(inputs: ReturnType<typeof inputsFor>, settings: Settings) => Child} controls
 */
export function section(parent, path, controls) {
  const key = path.slice(path.lastIndexOf(".") + 1);
  const settings = parent[key] ?? {};
  const element = h("div", { class: "contents" }, controls(inputsFor(settings, `${path}.`), settings));
  element.addEventListener("input", () => {
    if (Object.keys(settings).length > 0) parent[key] = settings;
    else delete parent[key];
  });
  return element;
}
