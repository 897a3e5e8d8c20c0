/** The sections of the form. */
/** @import { Child } from "../../shared/dom.js" */
/** @import { Status } from "../../shared/types.js" */
/** @import { Draft } from "./draft.js" */
import { h } from "../../shared/dom.js";
import { learnerControls } from "./learner.js";
import { labelingControls, promotionControls, roundControls } from "./loop.js";
import { aboardControls, qualityControls } from "./optional.js";
import { actionControls, observationControls } from "./spaces.js";

/**
 * @param {string} title
 * @param {string} purpose
 * @param {Child} controls
 */
export function part(title, purpose, controls) {
  const about = h("div", {}, h("h2", {}, title), h("p", { class: "muted" }, purpose));
  return h("section", { class: "part", "aria-label": title }, about, h("div", { class: "stack" }, controls));
}

/**
 * @param {Draft} draft
 * @param {Status} [task] none for a new one
 */
export function formParts(draft, task) {
  const holdsData = Boolean(task?.counts.rollouts);
  const fixed = holdsData ? " The task holds data, so types and sizes are fixed." : "";
  const spaces = [
    part("Observation", `What the robot records at each step.${fixed}`, observationControls(draft, holdsData)),
    part("Action", "What the policy outputs, and what experts label.", actionControls(draft)),
  ];
  const loop = [
    part("Promotion", "When should a new policy reach the robots?", promotionControls(draft, task && "auto")),
    part("Rounds", "Few labels a round and frequent training save the most expert time.", roundControls(draft)),
    part("Labeling", "Its other settings are under JSON.", labelingControls(draft)),
    part(
      "Learner",
      "What the policy remembers and predicts. Its other settings are under JSON.",
      learnerControls(draft),
    ),
    part(
      "Quality control",
      "Checks take a share of each expert's states, and look like the others.",
      qualityControls(draft),
    ),
    part("Expert aboard", "For robots that an expert can drive as they run.", aboardControls(draft)),
  ];
  return task ? [loop, spaces] : [spaces, loop]; // the spaces are seldom changed later
}
