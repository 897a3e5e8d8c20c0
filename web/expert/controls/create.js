/** @import { LabelingSettings } from "../../shared/types.js" */
/** @import { Hand } from "./control.js" */
import { createChoices } from "./choices.js";
import { createContinuous } from "./continuous.js";

/**
 * The control that a task's spec asks for.
 * @param {Hand} hand
 * @param {LabelingSettings} labeling
 * @param {SVGSVGElement | null} overlay on the main camera
 */
export function createControl(hand, labeling, overlay) {
  const { choices } = hand.space;
  return choices ? createChoices(hand, choices, labeling.keys) : createContinuous(hand, labeling, overlay);
}
