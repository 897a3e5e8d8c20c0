/** @import { Playback } from "./playback.js" */
import { fill, h, svg, update } from "../dom.js";
import { SPEEDS } from "./playback.js";

/** @typedef {{ from: number, to?: number, kind: string }} Mark a step, or those up to `to`; `kind` is its class */

const PLAY_ICON = "M4 2l10 6-10 6z";
const PAUSE_ICON = "M3 2h4v12H3zM9 2h4v12H9z";
const SPEED_NAMES = ["1×", "½×", "¼×"];

/**
 * Play, scrub and speed.
 * @param {Playback} playback
 */
export function createTimeline(playback) {
  /** @type {number | null} */
  let origin = null;
  const icon = svg("path");
  const play = h(
    "button",
    { class: "play", onclick: () => playback.toggle() },
    svg("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, icon),
  );
  const scrubber = h("input", { type: "range", "aria-label": "Timeline" });
  scrubber.oninput = () => playback.seek(scrubber.valueAsNumber);
  const marks = h("div", { class: "marks" });
  const clock = h("span", { class: "clock" });
  const speeds = SPEEDS.map((speed, index) =>
    h("button", { class: "quiet small", onclick: () => playback.setSpeed(speed) }, SPEED_NAMES[index]),
  );

  const showStep = () => {
    const { recording, step, target } = playback;
    if (!recording || Number.isNaN(step)) return;
    const seconds = recording.time(step) - recording.time(origin ?? recording.first);
    const sign = origin === null || step === origin ? "" : seconds < 0 ? "−" : "+";
    clock.textContent = `${sign}${Math.abs(seconds).toFixed(2)} s`;
    update(scrubber, { min: recording.first, max: recording.last, "aria-valuetext": `Step ${step}` });
    scrubber.valueAsNumber = target;
  };
  const showState = () => {
    update(play, { "aria-label": playback.playing ? "Pause" : "Play" });
    update(icon, { d: playback.playing ? PAUSE_ICON : PLAY_ICON });
    speeds.forEach((button, index) => update(button, { "aria-pressed": SPEEDS[index] === playback.speed }));
  };
  playback.addEventListener("step", showStep);
  playback.addEventListener("change", showState);
  showState();

  const track = h("div", { class: "track" }, marks, scrubber);
  const speed = h("div", { class: "speeds", role: "group", "aria-label": "Playback speed" }, speeds);
  return {
    element: h("div", { class: "timeline" }, play, track, clock, speed),

    /** @param {number | null} step that the clock counts from, in place of the first */
    setOrigin(step) {
      origin = step;
      showStep();
    },

    /** @param {Mark[]} list on the recording that is open */
    setMarks(list) {
      const { first = 0, last = 0 } = playback.recording ?? {};
      const percent = (/** @type {number} */ steps) => `${(100 * steps) / Math.max(1, last - first)}%`;
      const elements = list.map(({ from, to = from, kind }) =>
        h("span", { class: kind, style: { left: percent(from - first), "--span": percent(to - from) } }),
      );
      fill(marks, elements);
    },
  };
}
