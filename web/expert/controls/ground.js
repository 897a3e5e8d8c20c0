/** The geometry of steering. A point on the ground is metres right of, and ahead of, where the arc starts. */
/** @import { SteeringSettings } from "../../shared/types.js" */

/**
 * @typedef {object} GroundView
 * @property {(right: number, ahead: number) => number[] | null} project null behind the camera
 * @property {(x: number, y: number, farthest: number) => number[]} unproject the sky counts as `farthest` ahead
 */

const RADIANS_PER_DEGREE = Math.PI / 180;

/**
 * @param {SteeringSettings} settings
 * @param {number} width
 * @param {number} height
 * @returns {GroundView}
 */
export function cameraView({ camera_height, camera_pitch, camera_fov, camera_setback }, width, height) {
  const focal = width / 2 / Math.tan((camera_fov / 2) * RADIANS_PER_DEGREE);
  const [sin, cos] = [Math.sin, Math.cos].map((ratio) => ratio(camera_pitch * RADIANS_PER_DEGREE));
  const depthAt = (/** @type {number} */ ahead) => (ahead + camera_setback) * cos + camera_height * sin;
  return {
    project(right, ahead) {
      const depth = depthAt(ahead);
      const down = camera_height * cos - (ahead + camera_setback) * sin;
      if (depth < camera_height / 20) return null;
      return [width / 2 + (focal * right) / depth, height / 2 + (focal * down) / depth];
    },
    unproject(x, y, farthest) {
      const slope = (y - height / 2) / focal;
      const drop = slope * cos + sin;
      const ahead = Math.min(
        farthest,
        drop > 0 ? (camera_height * (cos - slope * sin)) / drop - camera_setback : Infinity,
      );
      return [((x - width / 2) / focal) * depthAt(ahead), ahead];
    },
  };
}

/**
 * @param {number[]} origin
 * @param {number} pixelsPerMetre
 * @returns {GroundView}
 */
export function topView([left, top], pixelsPerMetre) {
  return {
    project: (right, ahead) => [left + right * pixelsPerMetre, top - ahead * pixelsPerMetre],
    unproject: (x, y, farthest) => [(x - left) / pixelsPerMetre, Math.min(farthest, (top - y) / pixelsPerMetre)],
  };
}

/**
 * @param {number} curvature per metre, positive to the right
 * @param {number} distance along the arc
 * @param {number} offset to the right of it
 * @returns {[number, number]}
 */
export function arcPoint(curvature, distance, offset) {
  const turn = curvature * distance;
  const [right, ahead] =
    Math.abs(turn) < 1e-6 ? [0, distance] : [(1 - Math.cos(turn)) / curvature, Math.sin(turn) / curvature];
  return [right + offset * Math.cos(turn), ahead - offset * Math.sin(turn)];
}

/**
 * The curvature of the arc through a point. Past a quarter turn it would fall again, so it is held there.
 * @param {number} right
 * @param {number} ahead positive
 */
export function curvatureThrough(right, ahead) {
  const aside = Math.sign(right) * Math.min(Math.abs(right), ahead);
  return (2 * aside) / (aside ** 2 + ahead ** 2);
}
