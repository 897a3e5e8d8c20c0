/** The queue of disputed labels, one state at a time, and below it the known answers. */
/** @import { Dispute, KnownAnswer, Status } from "../../shared/types.js" */
/** @import { TaskView } from "../live.js" */
import { ApiError, path } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { createPlayer, Recording } from "../../shared/player/player.js";
import { toast } from "../../shared/toast.js";
import { counted, formatCount } from "../format.js";
import { read, refresh, send } from "../live.js";
import { patch } from "../patch.js";
import { followKeys, playUnlessCalm } from "../rollouts/watching.js";
import { button, card, empty, muted } from "../widgets.js";
import { answersCard, findState, setAnswer, stateLink } from "./answers.js";
import { qualityOffHint } from "./measures.js";
import { opinions } from "./opinions.js";

const SHORTEST_CLIP_S = 2;

/**
 * @param {Status} task as it was when the view opened
 * @returns {TaskView}
 */
export function reviewView(task) {
  const player = createPlayer(task);
  const closed = new AbortController();
  const [heading, verdict, below] = [h("div"), h("div"), h("div", { class: "stack" })];
  const stage = h("div", { class: "dispute", hidden: true }, h("div", { class: "card" }, player.element), verdict);
  /** @type {{ disputes: Dispute[], total: number }} */
  let queue = { disputes: [], total: 0 };
  /** @type {KnownAnswer[]} */
  let answers = [];
  /** @type {Dispute | undefined} stays on screen while newer ones arrive */
  let shown;
  /** @type {Dispute | undefined} the one to show next, once its clip has loaded */
  let wanted;
  /** @type {Set<string>} */
  const dropped = new Set();

  followKeys(player.playback, closed.signal);
  player.plots.showActions(true);
  verdict.addEventListener("click", ignoreDoubleClick, { capture: true });

  /** @param {Dispute} dispute */
  async function openClip({ rollout, step }) {
    const { fps, labeling } = task.settings;
    const from = Math.max(0, step - Math.round(Math.max(labeling.clip_seconds, SHORTEST_CLIP_S) * fps));
    const recording = await Recording.load(task, rollout, from, step + 1, closed.signal).catch((error) => {
      if (!(error instanceof ApiError && error.refused)) throw error;
      toast(error.message, "error"); // the queue must not stop at a clip that can never load
    });
    player.close();
    player.element.hidden = !recording;
    if (!recording) return;
    stage.hidden = false;
    player.timeline.setOrigin(step);
    player.open(recording, step);
    playUnlessCalm(player.playback);
  }

  /** @param {number} offset from the one that is shown, going round at the ends */
  function neighbour(offset) {
    return queue.disputes.at((place() + offset) % queue.disputes.length);
  }

  function place() {
    return queue.disputes.findIndex((dispute) => dispute === shown);
  }

  /** @param {Dispute | undefined} dispute */
  function turnTo(dispute) {
    wanted = dispute;
    refresh();
  }

  /** @param {Dispute} dispute */
  async function settle(dispute) {
    const [{ rollout, step }, following] = [dispute, neighbour(1)];
    await send("POST", path`/tasks/${task.name}/reviews`, { rollout, step, drop: droppedOf(dispute) });
    turnTo(following);
  }

  /** @param {Dispute} dispute */
  function droppedOf({ labels }) {
    return labels.map(({ expert }) => expert).filter((expert) => dropped.has(expert));
  }

  /** @param {Dispute} dispute */
  function verdictCard(dispute) {
    const known = JSON.stringify(findState(answers, dispute)?.action);
    const count = droppedOf(dispute).length;
    const columns = opinions(task, dispute, dropped, ({ expert, action }) => {
      const isKnown = known === JSON.stringify(action);
      function toggle() {
        if (!dropped.delete(expert)) dropped.add(expert);
        draw();
      }
      return h(
        "div",
        { class: "row" },
        button("Drop", toggle, { class: "small", "aria-pressed": dropped.has(expert) }),
        button("Known answer", () => setAnswer(task, dispute, isKnown ? null : action), {
          class: "small",
          "aria-pressed": isKnown,
        }),
      );
    });
    return card(
      "Labels",
      stateLink(task, dispute),
      columns,
      button(count ? `Drop ${counted(count, "label")}` : "Keep all", () => settle(dispute), {
        class: `settle ${count ? "danger" : "primary"}`,
      }),
      h(
        "small",
        {},
        "They are for the clip's last step. Labels that you keep stay rows of their own, and are never averaged: " +
          "keep all if each is a good way. Dropped ones leave the dataset for good.",
      ),
    );
  }

  function title() {
    const attributes = { class: "small", "aria-disabled": queue.disputes.length < 2 };
    return h(
      "div",
      { class: "row spread" },
      h("h2", {}, counted(queue.total, "disputed state")),
      h(
        "div",
        { class: "row" },
        button("Previous", () => turnTo(neighbour(-1)), attributes),
        place() >= 0 && muted(`${place() + 1} of ${formatCount(queue.total)}`),
        button("Next", () => turnTo(neighbour(1)), attributes),
      ),
    );
  }

  function draw() {
    stage.hidden = !shown;
    patch(heading, shown ? title() : nothing(task));
    patch(verdict, shown && verdictCard(shown));
    patch(below, answersCard(task, answers));
  }

  return {
    element: h("div", { class: "stack" }, heading, stage, below),
    async update(now) {
      task = now;
      const asked = wanted;
      const route = path`/tasks/${task.name}`;
      const [fresh, known] = await Promise.all([read(`${route}/disputes`), read(`${route}/answers`)]);
      const pushedOff = !asked && fresh.total > fresh.disputes.length ? shown : undefined;
      /** @type {Dispute | undefined} */
      const next =
        findState(fresh.disputes, asked ?? shown) ??
        pushedOff ??
        findState(fresh.disputes, neighbour(1)) ??
        fresh.disputes[0];
      if (!next) player.close();
      else if (!findState([next], shown)) await openClip(next).then(() => dropped.clear());
      if (wanted === asked) wanted = undefined;
      [queue, answers, shown] = [fresh, known.answers, next];
      draw();
    },
    close() {
      closed.abort();
      player.close();
    },
  };
}

/**
 * Its second click would settle the next dispute unseen.
 * @param {MouseEvent} event
 */
function ignoreDoubleClick(event) {
  if (event.detail > 1 && /** @type {Element} */ (event.target).matches(".settle")) event.stopPropagation();
}

/** @param {Status} task */
function nothing(task) {
  const text = task.settings.quality ? "A state appears here when experts label it differently." : qualityOffHint(task);
  return h("div", { class: "card" }, empty("No label is disputed", text));
}
