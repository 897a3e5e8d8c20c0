/** @import { RolloutSummary } from "../../shared/types.js" */
/** @import { Tone } from "../widgets.js" */
import { h } from "../../shared/dom.js";
import { badge } from "../widgets.js";

/**
 * @param {RolloutSummary} rollout
 * @returns {{ name: string, mark: string, tone: Tone }}
 */
export function outcomeOf({ success }) {
  if (success === null) return { name: "Unknown", mark: "?", tone: "" };
  return success ? { name: "Success", mark: "✓", tone: "good" } : { name: "Failure", mark: "✕", tone: "bad" };
}

/** @param {RolloutSummary} rollout */
export function outcomeBadges(rollout) {
  const { name, tone } = outcomeOf(rollout);
  const outcome = badge(rollout.judged ? `Marked ${name.toLowerCase()}` : name, tone);
  return h(
    "div",
    { class: "row" },
    outcome,
    rollout.excluded && badge("Excluded", "warn"),
    rollout.withdrawn && badge("Withdrawn", "warn"),
    rollout.pruned > 0 && badge("Pruned"),
  );
}
