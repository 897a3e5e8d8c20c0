/** Which policy came from which, drawn beside the table's rows like a graph of commits. */
/** @import { Policy } from "../../shared/types.js" */
import { h, svg } from "../../shared/dom.js";

const LANE_PX = 14;

/**
 * @param {Policy[]} policies the newest first
 * @returns {Map<Policy, HTMLElement>} each one's slice of the graph
 */
export function drawLineage(policies) {
  /** @type {(number | null)[]} the parent that each lane leads down to */
  const lanes = [];
  const x = (/** @type {number} */ lane) => LANE_PX * (lane + 0.5);
  const rows = policies.map((policy) => {
    const joined = lanes.indexOf(policy.version);
    const own = joined >= 0 ? joined : [...lanes, null].indexOf(null);
    const strokes = lanes.map((parent, lane) => {
      if (parent === null) return "";
      return parent === policy.version ? `M${x(lane)} 0Q${x(lane)} 1 ${x(own)} 1` : `M${x(lane)} 0V2`;
    });
    lanes.forEach((parent, lane) => parent === policy.version && (lanes[lane] = null));
    lanes[own] = policy.parent;
    return { policy, own, d: strokes.join("") + (policy.parent === null ? "" : `M${x(own)} 1V2`) };
  });
  const width = LANE_PX * lanes.length;
  return new Map(
    rows.map(({ policy, own, d }) => {
      const label = policy.parent === null ? "Has no parent" : `Came from policy ${policy.parent}`;
      const slice = h(
        "div",
        { role: "img", "aria-label": label, title: label, style: { width: `${width}px` } },
        svg(
          "svg",
          { viewBox: `0 0 ${width} 2`, preserveAspectRatio: "none", width, "aria-hidden": true },
          svg("path", { d }),
        ),
        h("span", { class: policy.state, style: { "margin-left": `${x(own)}px` } }),
      );
      return [policy, slice];
    }),
  );
}
