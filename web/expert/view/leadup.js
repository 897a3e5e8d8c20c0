/** The lead-up in a loop beside the still state, so that the expert sees the motion without waiting for it. */
/** @import { Status } from "../../shared/types.js" */
/** @import { Answer } from "../state/answer.js" */
import { h, update } from "../../shared/dom.js";
import { createCameras } from "../../shared/player/cameras.js";
import { Playback } from "../../shared/player/playback.js";
import { camerasOf } from "../../shared/player/recording.js";

const START_MS = 50; // lets the large picture be painted first
const REST_MS = 700;

/**
 * @param {Status} task
 * @param {Answer} answer
 * @param {AbortSignal} signal
 */
export function createLeadUp(task, answer, signal) {
  const cameras = camerasOf(task).slice(0, 1);
  if (!cameras.length || !task.settings.labeling.clip_seconds) return null;
  const loop = new Playback();
  let wanted = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  let running = false;
  let timer = 0;

  const end = () => answer.item?.step ?? 0;
  /** Starts from the state's own picture, which is decoded already. */
  const restart = () => {
    const { recording } = answer.playback;
    clearTimeout(timer);
    update(toggle, { "aria-pressed": wanted });
    loop.open(recording, end());
    if (running && recording && recording.first < end()) timer = setTimeout(() => loop.play(end()), START_MS);
  };
  /** One picture moves at a time, so the loop rests while the large one plays. */
  const follow = () => {
    const shouldRun = wanted && !answer.playback.playing && !answer.drive;
    if (loop.speed !== answer.playback.speed) loop.setSpeed(answer.playback.speed);
    if (loop.recording === answer.playback.recording && running === shouldRun) return;
    running = shouldRun;
    restart();
  };
  const onclick = () => {
    wanted = !wanted;
    running = wanted;
    restart();
  };
  const toggle = h("button", { class: "small", "aria-label": "Loop the lead-up", onclick }, "Lead-up");
  const bar = h("div", { class: "elapsed" });
  const element = h("div", { class: "lead-up" }, createCameras(cameras, loop).element, toggle, bar);

  answer.addEventListener("change", follow);
  loop.addEventListener("end", () => (timer = setTimeout(() => loop.play(end()), REST_MS)));
  loop.addEventListener("step", () => {
    const first = loop.recording?.first ?? 0;
    const steps = end() - first;
    bar.style.scale = `${steps > 0 ? (loop.step - first) / steps : 1} 1`;
  });
  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    loop.open(null, 0);
  });
  return element;
}
