/** One rollout: replay it, judge it, exclude it, or send the moment on screen to the experts. */
/** @import { Child } from "../../shared/dom.js" */
/** @import { RolloutSummary, Status } from "../../shared/types.js" */
/** @import { TaskView } from "../live.js" */
import { ApiError, path } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { createPlayer, expertMarks, Recording } from "../../shared/player/player.js";
import { href, routeQuery } from "../../shared/router.js";
import { toast } from "../../shared/toast.js";
import { capitalised, formatCount, formatNumber } from "../format.js";
import { read, send } from "../live.js";
import { patch } from "../patch.js";
import { withQuery } from "../query.js";
import { ago, button, card, facts, segmented } from "../widgets.js";
import { chosenFilters } from "./filters.js";
import { outcomeBadges } from "./outcome.js";

/**
 * @param {Status} task as it was when the view opened
 * @param {string} id
 * @returns {TaskView}
 */
export function replayView(task, id) {
  const listRoute = path`/tasks/${task.name}/rollouts`;
  const player = createPlayer(task);
  const { playback } = player;
  const closed = new AbortController();
  const [heading, judgement, details] = [h("div", { class: "row spread" }), h("div"), h("div")];
  const queue = queueCard(task, id, player);
  const replay = h(
    "div",
    { class: "replay", hidden: true },
    h("div", { class: "card" }, player.element),
    h("div", { class: "aside" }, judgement, h("div", {}, queue), details),
  );
  const element = h("div", { class: "stack" }, heading, replay);

  /** @param {RolloutSummary} rollout */
  async function start({ steps }) {
    const recording = await Recording.load(task, id, 0, steps, closed.signal);
    replay.hidden = false;
    player.open(recording);
    player.plots.showActions(true);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) playback.play();
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.target !== document.body || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === " ") playback.toggle();
    else if (event.key === "ArrowLeft") playback.seek(playback.target - 1);
    else if (event.key === "ArrowRight") playback.seek(playback.target + 1);
    else return;
    event.preventDefault();
  }
  document.addEventListener("keydown", onKey, { signal: closed.signal });

  return {
    element,
    async update() {
      /** @type {RolloutSummary | undefined} */
      const rollout = (await read(listRoute + path`?id=${id}`)).rollouts[0];
      if (!rollout) throw new ApiError(404, `The task has no rollout named "${id}".`);
      const query = new URLSearchParams({ ...chosenFilters(), before: String(rollout.version), limit: "1" });
      const [older] = (await read(withQuery(listRoute, query))).rollouts;
      patch(heading, title(task, rollout, older));
      patch(judgement, judgementCard(task, rollout));
      patch(details, card("Details", null, facts(detailsOf(rollout))));
      if (!playback.recording) await start(rollout);
    },
    close() {
      closed.abort();
      player.close();
    },
  };
}

/**
 * @param {Status} task
 * @param {RolloutSummary} rollout
 * @param {RolloutSummary} [older] the next one that the filters let through
 */
function title(task, rollout, older) {
  /** @type {(text: string, ...segments: string[]) => HTMLElement} */
  const link = (text, ...segments) =>
    h(
      "a",
      { class: "button small", href: withQuery(href("tasks", task.name, "rollouts", ...segments), routeQuery()) },
      text,
    );
  return [
    h("div", { class: "row" }, h("h2", {}, rollout.id), outcomeBadges(rollout)),
    h("div", { class: "row" }, link("Back to the list"), older && link("Next older", older.id)),
  ];
}

/**
 * @param {Status} task
 * @param {RolloutSummary} rollout
 */
function judgementCard(task, { id, success, judged, excluded }) {
  const change = (/** @type {object} */ body) => send("PATCH", path`/tasks/${task.name}/rollouts/${id}`, body);
  /** @type {[boolean | null, string][]} */
  const marks = [
    [true, "Success"],
    [false, "Failure"],
    [null, "As reported"],
  ];
  const effect = excluded
    ? "Its labels are out of the dataset, and its result does not count."
    : "Excluding leaves its labels and its result out. It can be undone.";
  return card(
    "Outcome",
    null,
    segmented("Mark the outcome", marks, judged ? success : null, (mark) => change({ success: mark })),
    button(excluded ? "Include again" : "Exclude", () => change({ excluded: !excluded }), {
      class: excluded ? null : "danger",
    }),
    h("small", {}, effect),
  );
}

/**
 * @param {Status} task
 * @param {string} rollout
 * @param {ReturnType<typeof createPlayer>} player
 */
function queueCard(task, rollout, { playback, timeline }) {
  /** @type {import("../../shared/player/timeline.js").Mark[]} */
  const sent = [];
  const shown = h("span", { class: "muted number" });
  playback.addEventListener("step", () => (shown.textContent = `Step ${playback.step}`));
  async function enqueue() {
    playback.pause();
    const { step, recording } = playback;
    if (!recording || Number.isNaN(step)) return;
    await send("POST", path`/tasks/${task.name}/queue`, { states: [{ rollout, step }] });
    sent.push({ from: step, kind: "queued" });
    timeline.setMarks([...expertMarks(recording), ...sent]);
    toast(`Step ${step} is at the front of the queue.`);
  }
  return card(
    "This moment",
    shown,
    button("Send to the queue", enqueue),
    h("small", {}, "An expert labels it next, in any phase."),
  );
}

/**
 * @param {RolloutSummary} rollout
 * @returns {[string, Child][]}
 */
function detailsOf(rollout) {
  const { robot, policy, round, source, steps, labels, created, expert_name, expert_steps, episode, first_step } =
    rollout;
  /** @type {[string, Child][]} */
  const entries = [
    ["Robot", robot],
    ["Policy", policy],
    ["Round", round],
    ["Source", capitalised(source)],
    ["Steps", formatCount(steps)],
    ["Labels", formatCount(labels)],
    ["Return", formatNumber(rollout.return)],
    ["Arrived", ago(created)],
  ];
  if (expert_steps) entries.push(["Expert", `${expert_name}, for ${formatCount(expert_steps)} steps`]);
  if (episode !== null) entries.push(["Episode", `${episode}, from step ${first_step}`]);
  return [...entries, ...Object.entries(rollout.meta)];
}
