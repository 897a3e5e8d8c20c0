/** Every live robot of a task, in the server's order: those that ask for help first. */
/** @import { LiveRobot, Status } from "../../shared/types.js" */
/** @import { Frame } from "../state/feed.js" */
import { h, setText, update } from "../../shared/dom.js";
import { createCameras } from "../../shared/player/cameras.js";
import { createPlots } from "../../shared/player/plots.js";
import { camerasOf } from "../../shared/player/recording.js";
import { href, routeQuery } from "../../shared/router.js";
import { follow, staleAfterMs } from "../state/feed.js";
import { Screen } from "../state/screen.js";
import { Trail } from "../state/trail.js";
import { glance, nameOf } from "./situation.js";

const LEAST_GAP_MS = 100;
const PICTURES_PER_S = 100; // over all tiles
const REFRESH_MS = 250;
const SETTLED_MS = 1500; // a finger gives no warning, so an order stands for this long at least

/**
 * @param {Status} task
 * @param {AbortSignal} signal
 */
export function createWall(task, signal) {
  /** @type {Map<string, ReturnType<typeof createTile>>} */
  const tiles = new Map();
  /** @type {LiveRobot[] | null} */
  let robots = null;
  let [problem, arranged] = ["", -Infinity];
  const gapMs = () => Math.max(LEAST_GAP_MS, (1000 * tiles.size) / PICTURES_PER_S);

  const [count, held] = [h("span", { class: "muted", role: "status" }), h("p", { class: "latest muted" })];
  const failure = h("p", { class: "notice bad", role: "alert", hidden: true });
  const grid = h("div", { class: "wall" });
  const none = h(
    "div",
    { class: "card empty", hidden: true },
    h("h2", {}, "No robot is live"),
    h(
      "p",
      {},
      task.spec.action.stop === undefined
        ? "Live control needs action.stop in the task's spec."
        : "One appears here as soon as it goes live.",
    ),
  );

  /** @param {LiveRobot[]} listed */
  const arrange = (listed) => {
    const wanted = listed.map(({ id }) => tiles.get(id)?.element).filter((element) => element !== undefined);
    const settled = wanted.length === tiles.size && wanted.every((element, index) => grid.children[index] === element);
    const inUse =
      (matchMedia("(hover: hover)").matches && grid.matches(":hover")) || grid.matches(":active, :has(:focus-visible)");
    setText(held, !settled && inUse ? "The order is held while you point at it" : "");
    if (settled || inUse || performance.now() - arranged < SETTLED_MS) return;
    for (const [id, { element }] of tiles) if (!wanted.includes(element)) tiles.delete(id);
    grid.replaceChildren(...wanted);
    arranged = performance.now();
  };
  const render = () => {
    setText(failure, problem && `${problem} The pictures are stale.`);
    failure.hidden = !problem;
    if (!robots) return;
    arrange(robots);
    const byId = new Map(robots.map((robot) => [robot.id, robot]));
    for (const [id, tile] of tiles) tile.render(byId.get(id), staleAfterMs(task) + 2 * gapMs());
    const asking = robots.filter((robot) => robot.asking !== null).length;
    setText(count, `${robots.length} live${asking ? ` · ${asking} asking for help` : ""}`);
    none.hidden = tiles.size > 0;
  };

  follow(task.name, {
    pace: () => ({ lanes: 1, gapMs: gapMs() }),
    onView(view, frames) {
      [robots, problem] = [view.robots, ""];
      if (robots.length && routeQuery().has("first")) return location.replace(href("live", task.name, robots[0].id));
      for (const robot of robots) {
        const tile = tiles.get(robot.id) ?? createTile(task, robot);
        if (!tiles.has(robot.id)) grid.append(tile.element);
        tiles.set(robot.id, tile);
        tile.offer(frames.get(robot.id));
      }
    },
    onProblem: (text) => (problem = text),
    signal,
  });
  const refreshing = setInterval(render, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(refreshing));
  return h(
    "div",
    { class: "desk" },
    h("div", { class: "bar" }, h("h1", {}, "Live robots"), count, held),
    failure,
    grid,
    none,
  );
}

/**
 * @param {Status} task
 * @param {LiveRobot} robot
 */
function createTile(task, robot) {
  const main = camerasOf(task).slice(0, 1);
  const [screen, trail] = [new Screen(main), new Trail()];
  const badge = h("span", { class: "badge" });
  const view = main.length ? createCameras(main, screen).element : createPlots(task, trail).element;
  const caption = h("div", { class: "caption" }, h("h2", { title: nameOf(robot) }, nameOf(robot)), badge);
  const element = h(
    "a",
    { class: "card robot", href: href("live", task.name, robot.id) },
    update(view, { "aria-hidden": true }),
    caption,
  );
  return {
    element,
    offer: (/** @type {Frame | undefined} */ frame) => screen.offer(frame),

    /**
     * @param {LiveRobot | undefined} listed
     * @param {number} staleMs
     */
    render(listed, staleMs) {
      robot = listed ?? { ...robot, connected: false };
      const stale = screen.ageMs > staleMs;
      const { tone, title } = glance(robot, robot.status, stale && screen.shown !== null);
      setText(update(badge, { class: `badge ${tone}` }), title);
      update(element, { class: `card robot ${tone}${stale || !robot.connected ? " stale" : ""}` });
      if (main.length || !screen.drawn) return;
      trail.add(screen.drawn);
      trail.plot();
    },
  };
}
