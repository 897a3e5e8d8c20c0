/** @import { Changes, Hand } from "./control.js" */

/**
 * Makes a drawing hand to mouse, pen and touch: pointing previews, and letting go commits. Letting go outside cancels.
 * @param {SVGSVGElement} element
 * @param {Hand} hand
 * @param {(x: number, y: number) => Changes} changesAt a point of the drawing's viewBox
 */
export function makeSurface(element, hand, changesAt) {
  let pressed = false;
  /** @param {PointerEvent} event */
  const changesOf = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM()?.inverse());
    return changesAt(x, y);
  };
  element.classList.add("surface");
  element.onpointermove = (event) => event.isPrimary && hand.aim(changesOf(event));
  element.onpointerdown = (event) => {
    if (!event.isPrimary || event.button !== 0) return;
    pressed = true;
    element.setPointerCapture(event.pointerId);
    hand.aim(changesOf(event));
  };
  element.onpointerup = (event) => {
    if (!event.isPrimary || !pressed) return;
    pressed = false;
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const inside = event.clientX >= left && event.clientX <= right && event.clientY >= top && event.clientY <= bottom;
    if (inside) hand.commit(changesOf(event));
  };
  element.onpointerleave = element.onpointercancel = () => {
    pressed = false;
    hand.aim(null);
  };
}
