/** The parts of the form for what a robot observes and how it acts. */
/** @import { Draft, DraftField, Settings } from "./draft.js" */
import { fill, h } from "../../shared/dom.js";
import { button, field } from "../widgets.js";
import { inputsFor, numberFields, section } from "./inputs.js";

const COUNT = { required: true, min: 1, step: 1 };
const LIST_HINT = "Optional, with commas between";
const CROP = ["left", "right", "top", "bottom"].map((side) => [side, `Crop ${side}`, "0", "Pixels to cut off"]);
const RESIZE = ["width", "height"].map((side) => [side, `Resized ${side}`, "Automatic", "Give both, or neither"]);

/**
 * A choice of type, followed by the controls of the chosen type. Each type keeps what was entered for it.
 * @param {Settings} settings
 * @param {string} prefix
 * @param {Record<string, Settings>} types with the settings that each starts from
 * @param {() => HTMLElement[]} controls
 */
function typed(settings, prefix, types, controls) {
  const select = inputsFor(settings, prefix).choice("type", Object.keys(types));
  const holder = h("div", { class: "contents" }, controls());
  let shown = settings.type;
  select.addEventListener("input", () => {
    types[shown] = { ...settings };
    shown = select.value;
    for (const key of Object.keys(settings)) if (key !== "optional") delete settings[key];
    Object.assign(settings, types[shown], { type: shown });
    fill(holder, controls());
  });
  return [field("Type", select), holder];
}

/**
 * @param {Draft} draft
 * @param {boolean} holdsData
 */
export function observationControls({ fields }, holdsData) {
  const add = button("Add a field", () => {
    const added = { name: "", settings: { type: "vector", ...(holdsData && { optional: true }) } };
    fields.push(added);
    list.append(row(added));
    list.lastElementChild?.querySelector("input")?.focus();
    announce();
  });
  const announce = () => list.dispatchEvent(new Event("input", { bubbles: true }));

  /** @param {DraftField} entry */
  function row(entry) {
    const { settings } = entry;
    const name = h("input", { required: true, value: entry.name, spellcheck: "false" });
    name.oninput = () => (entry.name = element.dataset.field = name.value.trim());
    const inputs = inputsFor(settings, "");
    const optional = () => inputs.flag("optional", "A rollout may leave it out", false);
    const remove = button(
      "Remove",
      () => {
        fields.splice(fields.indexOf(entry), 1);
        element.remove();
        add.focus();
        announce();
      },
      { class: "small quiet" },
    );
    const controls = () => [
      ...(settings.type === "image"
        ? [
            field("Width", inputs.number("width", COUNT)),
            field("Height", inputs.number("height", COUNT)),
            ...picture(settings),
          ]
        : [field("Size", inputs.number("size", COUNT)), ...namesAndUnits(inputs)]),
      h("div", { class: "flags" }, inputs.flag("policy", "The policy sees it", !settings.view_of), optional(), remove),
    ];
    const element = h(
      "fieldset",
      { class: "controls observed", "aria-label": "Field", "data-field": entry.name },
      field("Field name", name),
      typed(settings, "", { vector: {}, image: {} }, controls),
    );
    return element;
  }

  const list = h("div", { class: "stack" }, fields.map(row));
  return [list, h("div", {}, add)];
}

/** @param {Draft} draft */
export function actionControls({ action }) {
  const inputs = inputsFor(action, "action.");
  const controls = () =>
    action.type === "discrete"
      ? [
          wide(
            field(
              "Choices",
              inputs.names("names", { required: true, placeholder: "left, straight, right" }),
              "With commas between",
            ),
          ),
          field("Stop action", inputs.word("stop"), "A choice, for live control"),
        ]
      : [
          field("Size", inputs.number("size", COUNT)),
          field("Lowest", inputs.numbers("low"), "One for all, or one each"),
          field("Highest", inputs.numbers("high"), "One for all, or one each"),
          field("Stop action", inputs.numbers("stop"), "For live control"),
          ...namesAndUnits(inputs),
        ];
  return h("div", { class: "controls" }, typed(action, "action.", { continuous: {}, discrete: {} }, controls));
}

/** @param {Settings} settings of an image. A side camera takes these from the camera that it stands in for. */
function picture(settings) {
  if (settings.view_of) return [];
  return [
    section(settings, "crop", (inputs) => numberFields(inputs, CROP)),
    section(settings, "resize", (inputs) => numberFields(inputs, RESIZE)),
  ];
}

/** @param {ReturnType<typeof inputsFor>} inputs */
function namesAndUnits(inputs) {
  return [
    wide(field("Names of the values", inputs.names("names", { placeholder: LIST_HINT }))),
    wide(field("Units", inputs.names("units", { placeholder: LIST_HINT }))),
  ];
}

/** @param {HTMLElement} element */
function wide(element) {
  element.classList.add("wide");
  return element;
}
