/** @import { Policy, Status } from "../../shared/types.js" */
import { h } from "../../shared/dom.js";
import { href } from "../../shared/router.js";
import { formatPercent } from "../format.js";
import { callout } from "../widgets.js";

/**
 * Shown from when the newest training found several answers for like states, until the head is changed.
 * @param {Status} task
 * @param {Policy[]} policies the oldest first
 */
export function multimodalCallout(task, policies) {
  const share = policies.findLast(({ dataset }) => dataset !== null)?.metrics.multimodal;
  if (!share || task.settings.learner.head !== "gaussian") return null;
  const text = [
    h("b", {}, "The labels look multimodal."),
    ` In about ${formatPercent(Math.max(share, 0.01))} of the labeled states, experts give clearly different answers,`,
    " such as left and right. The gaussian head averages them, or switches between them. Set ",
    h("code", {}, "learner.head"),
    " to mixture, latent, diffusion or autoregressive.",
  ];
  const change = h("a", { class: "button small", href: href("tasks", task.name, "settings") }, "Change the head");
  return callout("multimodal", "warn", text, change);
}
