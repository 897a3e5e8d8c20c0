/** The labels of one disputed state, side by side. */
/** @import { Child } from "../../shared/dom.js" */
/** @import { Action, Dispute, Status } from "../../shared/types.js" */
import { h } from "../../shared/dom.js";
import { clamp, formatValue } from "../../shared/number.js";
import { dimensionsOf, formatAction, relativeSize } from "./actions.js";

/**
 * @param {Status} task
 * @param {Dispute} dispute
 * @param {Set<string>} dropped
 * @param {(label: Dispute["labels"][number]) => Child} controls
 */
export function opinions(task, { labels }, dropped, controls) {
  const actions = labels.map(({ action }) => action);
  const columns = labels.map((label) => {
    const { expert, action } = label;
    return h(
      "div",
      { class: dropped.has(expert) ? "dropped" : null, role: "group", "aria-label": expert, "data-key": expert },
      h("h3", { title: expert }, expert),
      Array.isArray(action) ? values(task, action, actions) : h("p", { class: "choice" }, formatAction(task, action)),
      controls(label),
    );
  });
  return h("div", { class: "opinions" }, columns);
}

/**
 * Each value as a bar from zero. Those on which the experts differ by more than the tolerance stand out.
 * @param {Status} task
 * @param {number[]} action
 * @param {Action[]} everyones
 */
function values(task, action, everyones) {
  const rows = dimensionsOf(task).map((dimension, index) => {
    const all = everyones.map((each) => [each].flat()[index]);
    const differs =
      relativeSize(dimension, Math.max(...all) - Math.min(...all)) > (task.settings.quality?.tolerance ?? 0);
    const title = dimension.unit ? `${dimension.name} (${dimension.unit})` : dimension.name;
    const reach = Math.max(...all.map(Math.abs)) || 1;
    const { low, high } = Number.isFinite(dimension.high - dimension.low) ? dimension : { low: -reach, high: reach };
    const [from, to] = [0, action[index]]
      .map((value) => clamp((value - low) / (high - low), 0, 1))
      .sort((a, b) => a - b);
    return h(
      "div",
      { class: differs ? "differs" : null },
      h("dt", { title }, dimension.name),
      h(
        "dd",
        {},
        h("span", { class: "gauge", style: { "--from": `${from}`, "--share": `${to - from}` } }),
        h("span", {}, formatValue(action[index])),
      ),
    );
  });
  const { control, steering } = task.settings.labeling;
  return h("dl", { class: control === "steering" && steering?.positive === "left" ? "mirrored" : null }, rows);
}
