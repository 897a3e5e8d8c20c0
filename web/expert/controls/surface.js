/** @import { Answer, Changes } from "../state/answer.js" */

/**
 * Makes a drawing answer to mouse, pen and touch: pointing previews, and letting go commits. Letting go outside cancels.
 * @param {SVGSVGElement} element
 * @param {Answer} answer
 * @param {(x: number, y: number) => Changes} changesAt a point of the drawing's viewBox
 */
export function makeSurface(element, answer, changesAt) {
  let pressed = false;
  /** @param {PointerEvent} event */
  const changesOf = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM()?.inverse());
    return changesAt(x, y);
  };
  element.classList.add("surface");
  element.onpointermove = (event) => event.isPrimary && answer.aim(changesOf(event));
  element.onpointerdown = (event) => {
    if (!event.isPrimary || event.button !== 0) return;
    pressed = true;
    element.setPointerCapture(event.pointerId);
    answer.aim(changesOf(event));
  };
  element.onpointerup = (event) => {
    if (!event.isPrimary || !pressed) return;
    pressed = false;
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const inside = event.clientX >= left && event.clientX <= right && event.clientY >= top && event.clientY <= bottom;
    if (inside) answer.commit(changesOf(event));
  };
  element.onpointerleave = element.onpointercancel = () => {
    pressed = false;
    answer.aim(null);
  };
}
