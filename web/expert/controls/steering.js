/** Draws the path that a steering value leads to, on the camera or from above. Pointing bends it through the pointer. */
/** @import { SteeringSettings } from "../../shared/types.js" */
/** @import { Hand } from "./control.js" */
/** @import { Drawing } from "./continuous.js" */
import { svg, update } from "../../shared/dom.js";
import { arcPoint, cameraView, curvatureThrough, topView } from "./ground.js";
import { makeSurface } from "./surface.js";

const PATH_RADII = 1.5; // the path's length, which is nearly a quarter turn at full lock
const HALF_WIDTH_RADII = 0.09;
const NEAREST_AIM_RADII = 0.2;
const SEGMENTS = 48;
const PLAN = { width: 300, height: 210, origin: [150, 188], radius: 116 };

/**
 * @param {Hand} hand
 * @param {SteeringSettings} settings
 * @param {SVGSVGElement | null} overlay on the camera
 * @returns {Drawing}
 */
export function createSteering(hand, settings, overlay) {
  const { space } = hand;
  const radius = settings.turn_radius;
  const length = PATH_RADII * radius;
  const halfWidth = HALF_WIDTH_RADII * radius;
  const sign = settings.positive === "right" ? 1 : -1;
  const surface =
    overlay ?? svg("svg", { class: "plan", viewBox: `0 0 ${PLAN.width} ${PLAN.height}`, "aria-hidden": true });
  const { width, height } = surface.viewBox.baseVal;
  const view = overlay ? cameraView(settings, width, height) : topView(PLAN.origin, PLAN.radius / radius);

  const curvatureOf = (/** @type {number} */ value) => (sign * space.position(0, value)) / radius;
  /** @type {(curvature: number, offset: number) => [number, number][]} */
  const along = (curvature, offset) =>
    Array.from({ length: SEGMENTS + 1 }, (_, index) => arcPoint(curvature, (length * index) / SEGMENTS, offset));
  /** @param {[number, number][]} points */
  const line = (points) => {
    const seen = points.map((point) => view.project(...point)).filter((point) => point !== null);
    return seen.map(([x, y], index) => `${index ? "L" : "M"}${x.toFixed(2)} ${y.toFixed(2)}`).join("");
  };

  const ribbon = svg("path", { class: "ribbon" });
  const edges = svg("path", { class: "edges" });
  const rungs = svg("path", { class: "rungs" });
  const middle = svg("path", { class: "middle" });
  const policy = svg("path", { class: "policy" });
  const distances = roundDistances(length);
  const fontSize = overlay ? height / 34 : 9;
  const labels = distances.map((distance) => svg("text", { "font-size": fontSize }, `${distance} m`));
  const path = svg("g", { class: "path" }, ribbon, edges, rungs, middle, labels);
  if (!overlay)
    surface.append(
      svg("path", { class: "guide", d: [-1, 0, 1].map((lock) => line(along(lock / radius, 0))).join("") }),
    );
  surface.append(path, policy);
  if (!overlay)
    surface.append(
      svg("rect", { class: "vehicle", x: PLAN.origin[0] - 10, y: PLAN.origin[1] - 16, width: 20, height: 32, rx: 6 }),
    );

  makeSurface(surface, hand, (x, y) => {
    const [right, ahead] = view.unproject(x, y, length);
    return { 0: space.at(0, sign * radius * curvatureThrough(right, Math.max(ahead, NEAREST_AIM_RADII * radius))) };
  });

  return {
    element: overlay ? null : surface,
    signs: [sign],
    hint: "Click or tap where the vehicle should go.",
    render() {
      const curvature = curvatureOf(hand.values[0]);
      const [left, right] = [along(curvature, -halfWidth), along(curvature, halfWidth)];
      update(ribbon, { d: line([...left, ...right.toReversed()]) });
      update(middle, { d: line(along(curvature, 0)) });
      update(edges, { d: line(left) + line(right) });
      const across = distances.map((distance) =>
        [-halfWidth, halfWidth].map((offset) => arcPoint(curvature, distance, offset)),
      );
      update(rungs, { d: across.map(line).join("") });
      let previous = [Infinity, Infinity];
      labels.forEach((label, index) => {
        const point = view.project(...across[index][1]);
        const room =
          point &&
          point[1] < height - fontSize &&
          (Math.abs(point[1] - previous[1]) > 1.4 * fontSize || Math.abs(point[0] - previous[0]) > 4 * fontSize);
        update(
          label,
          room ? { x: point[0] + fontSize * 0.9, y: point[1], visibility: null } : { visibility: "hidden" },
        );
        if (room) previous = point;
      });
      update(policy, { d: hand.policy && line(along(curvatureOf(hand.policy[0]), 0)) });
    },
  };
}

/**
 * Three to seven evenly spaced round numbers, up to a length.
 * @param {number} length
 */
function roundDistances(length) {
  const power = 10 ** Math.floor(Math.log10(length / 3));
  const spacing = power * ([5, 2].find((factor) => factor * power <= length / 3) ?? 1);
  return Array.from({ length: Math.floor(length / spacing) }, (_, index) =>
    Number(((index + 1) * spacing).toPrecision(3)),
  );
}
