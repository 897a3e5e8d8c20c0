/** What an operator can do with the step that a replay shows. */
/** @import { createPlayer } from "../../shared/player/player.js" */
/** @import { KnownAnswer, Status } from "../../shared/types.js" */
import { path } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { expertMarks } from "../../shared/player/player.js";
import { toast } from "../../shared/toast.js";
import { send } from "../live.js";
import { formatAction } from "../quality/actions.js";
import { askForAnswer, findState } from "../quality/answers.js";
import { button, card } from "../widgets.js";

/**
 * @param {Status} task
 * @param {string} rollout
 * @param {ReturnType<typeof createPlayer>} player
 */
export function createMoment(task, rollout, { playback, timeline }) {
  /** @type {number[]} */
  const queued = [];
  /** @type {KnownAnswer[]} */
  let answers = [];
  const [shown, known] = [h("span", { class: "muted number" }), h("small")];
  const knownAction = () => findState(answers, { rollout, step: playback.step })?.action;

  function showStep() {
    if (Number.isNaN(playback.step)) return;
    const action = knownAction();
    shown.textContent = `Step ${playback.step}`;
    known.textContent =
      action === undefined ? "Experts are measured against it." : `Its known answer is ${formatAction(task, action)}.`;
  }
  function showMarks() {
    if (!playback.recording) return;
    timeline.setMarks([
      ...expertMarks(playback.recording),
      ...queued.map((from) => ({ from, kind: "queued" })),
      ...answers.map(({ step }) => ({ from: step, kind: "known" })),
    ]);
  }
  async function enqueue() {
    playback.pause();
    const { step, recording } = playback;
    if (!recording || Number.isNaN(step)) return;
    await send("POST", path`/tasks/${task.name}/queue`, { states: [{ rollout, step }] });
    queued.push(step);
    showMarks();
    toast(`Step ${step} is at the front of the queue.`);
  }
  function answer() {
    playback.pause();
    const { step, recording } = playback;
    if (!recording || Number.isNaN(step)) return;
    const intended = recording.value("expert", step) ? recording.row("expert_action", step) : null;
    askForAnswer(task, { rollout, step }, [knownAction() ?? intended ?? recording.row("action", step) ?? []].flat());
  }

  playback.addEventListener("step", showStep);
  return {
    element: card(
      "This moment",
      shown,
      button("Send to the queue", enqueue),
      h("small", {}, "An expert labels it next, in any phase."),
      button("Set a known answer", answer),
      known,
    ),

    /** @param {KnownAnswer[]} all of the task */
    showAnswers(all) {
      answers = all.filter((each) => each.rollout === rollout);
      showMarks();
      showStep();
    },
  };
}
