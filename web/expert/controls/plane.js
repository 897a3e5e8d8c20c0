/** Two values as one point: on a pad, where up is higher, or on the camera's picture, where down is. */
/** @import { Hand } from "./control.js" */
/** @import { Drawing } from "./continuous.js" */
import { svg, update } from "../../shared/dom.js";
import { makeSurface } from "./surface.js";

const PAD_SIZE = 200;

/**
 * @param {Hand} hand
 * @param {SVGSVGElement | null} overlay on the camera, or null for a pad
 * @returns {Drawing}
 */
export function createPlane(hand, overlay) {
  const { space } = hand;
  const surface = overlay ?? svg("svg", { class: "pad", viewBox: `0 0 ${PAD_SIZE} ${PAD_SIZE}`, "aria-hidden": true });
  const { width, height } = surface.viewBox.baseVal;
  const up = overlay ? -1 : 1;
  /** @param {number[]} values */
  const place = ([x, y]) => [(width * (1 + space.position(0, x))) / 2, (height * (1 - up * space.position(1, y))) / 2];

  const lines = svg("path", { class: "edges" });
  const [pose, policy, halo, point] = ["pose", "policy", "halo", "mine"].map((kind) =>
    svg("path", { class: `spot ${kind}` }),
  );
  const grid = [1, 2, 3].map((quarter) => `M${(width * quarter) / 4} 0V${height}M0 ${(height * quarter) / 4}H${width}`);
  if (!overlay)
    surface.append(
      svg("path", { class: "guide", d: grid.join("") }),
      svg(
        "text",
        { x: width - 6, y: height / 2 + 11, "text-anchor": "end", "font-size": 11 },
        `${space.dimensions[0].name} →`,
      ),
      svg("text", { x: width / 2 + 6, y: 12, "font-size": 11 }, `↑ ${space.dimensions[1].name}`),
    );
  surface.append(pose, policy, svg("g", { class: "path" }, lines, halo, point));
  makeSurface(surface, hand, (x, y) => ({
    0: space.at(0, (2 * x) / width - 1),
    1: space.at(1, up * (1 - (2 * y) / height)),
  }));

  /** @type {(spot: SVGElement, values: number[] | null) => void} */
  const draw = (spot, values) => void update(spot, { d: values && `M${place(values).join(" ")}h0` });
  return {
    element: overlay ? null : surface,
    signs: [1, up],
    hint: overlay ? "Click or tap the point on the picture." : "Click or tap the pad.",
    render() {
      const { values } = hand;
      const [x, y] = place(values);
      update(lines, { d: overlay ? `M${x} 0V${height}M0 ${y}H${width}` : `M${width / 2} ${height / 2}L${x} ${y}` });
      draw(halo, values);
      draw(point, values);
      draw(policy, hand.policy);
      draw(pose, hand.pose);
    },
  };
}
