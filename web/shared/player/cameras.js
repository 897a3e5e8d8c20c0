import { h, svg } from "../dom.js";

const MAIN_SHARES = 3; // of the width, where each column of other cameras has one

/**
 * Shows the playhead's pictures: the first camera large, and the others beside it.
 * @param {{ name: string, width: number, height: number }[]} cameras the first few of camerasOf()
 * @param {EventTarget & { pictures: (ImageBitmap | null)[] }} playback sends `step`
 * @returns {{ element: HTMLElement, overlay: SVGSVGElement | null, ratio: number }} the overlay is in the first camera's
 *   pixels, and the ratio is the width to height that leaves that camera no margins
 */
export function createCameras(cameras, playback) {
  const views = cameras.map(({ name, width, height }) => {
    const canvas = h("canvas", { width, height, role: "img", "aria-label": `Camera ${name}` });
    const caption = h("figcaption", { hidden: cameras.length < 2 }, name);
    const missing = h("span", { class: "missing", hidden: true }, "No picture");
    const figure = h("figure", { style: { "--ratio": `${width / height}` } }, canvas, caption, missing);
    return { figure, missing, context: canvas.getContext("2d", { alpha: false }), width, height };
  });
  playback.addEventListener("step", () => {
    views.forEach(({ context, missing, width, height }, index) => {
      const picture = playback.pictures[index];
      missing.hidden = picture !== null;
      context?.clearRect(0, 0, width, height);
      if (picture) context?.drawImage(picture, 0, 0);
    });
  });

  const [main, ...others] = views;
  const overlay = main ? svg("svg", { viewBox: `0 0 ${main.width} ${main.height}`, "aria-hidden": true }) : null;
  if (overlay) main.figure.append(overlay);
  const figures = others.map(({ figure }) => figure);
  const sideShares = others.length > 3 ? 2 : Math.min(1, others.length);
  const element = h(
    "div",
    { class: "cameras", hidden: !main },
    h("div", { class: "main-camera", style: { flex: `${MAIN_SHARES}` } }, main?.figure),
    others.length > 0 && h("div", { class: "other-cameras", style: { "--columns": `${sideShares}` } }, figures),
  );
  return { element, overlay, ratio: main ? (main.width / main.height) * (1 + sideShares / MAIN_SHARES) : 0 };
}
