/**
 * A rollout player: cameras in step, a timeline and plots.
 *
 *   const player = createPlayer(status);
 *   container.append(player.element);
 *   player.open(await Recording.load(status, rollout.id, 0, rollout.steps));
 *   player.plots.showActions(true);
 *   player.playback.addEventListener("step", () => use(player.playback.step));
 *   player.close();
 */
/** @import { Status } from "../types.js" */
import { h, loadStylesheet } from "../dom.js";
import { toast } from "../toast.js";
import { createCameras } from "./cameras.js";
import { Playback } from "./playback.js";
import { createPlots } from "./plots.js";
import { camerasOf, Recording } from "./recording.js";
import { createTimeline } from "./timeline.js";

export { Recording };

await loadStylesheet("/shared/player/player.css");

/** @param {Status} task */
export function createPlayer(task) {
  const playback = new Playback();
  const cameras = createCameras(camerasOf(task), playback);
  const timeline = createTimeline(playback);
  const plots = createPlots(task, playback);
  playback.addEventListener("error", (event) => toast(/** @type {ErrorEvent} */ (event).message, "error"));
  return {
    element: h("div", { class: "player" }, cameras.element, timeline.element, plots.element),
    playback,
    cameras,
    timeline,
    plots,

    /**
     * Shows a recording, with the steps that an expert controlled marked on the timeline.
     * @param {Recording} recording
     * @param {number} [step]
     */
    open(recording, step = recording.first) {
      playback.open(recording, step);
      timeline.setMarks(expertMarks(recording));
    },

    close() {
      playback.recording?.trim();
      playback.open(null, 0);
    },
  };
}

/** @param {Recording} recording */
export function expertMarks(recording) {
  /** @type {import("./timeline.js").Mark[]} */
  const marks = [];
  for (let step = recording.first; step <= recording.last; step++) {
    // Under live control `expert` marks the labels, which run ahead of the driving by the link's delay.
    const controller = recording.value("controller", step);
    const kind = [null, "expert", "stopped"][Number.isNaN(controller) ? recording.value("expert", step) : controller];
    if (!kind) continue;
    const open = marks.at(-1);
    if (open?.to === step - 1 && open.kind === kind) open.to = step;
    else marks.push({ from: step, to: step, kind });
  }
  return marks;
}
