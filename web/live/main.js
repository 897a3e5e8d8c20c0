/** Live robots: the wall at #/live/TASK, and one robot at #/live/TASK/ID. `?first` opens the wall's first. */
/** @import { Identity, Status } from "../shared/types.js" */
import { shapeOf } from "../expert/state/space.js";
import { api, path } from "../shared/api.js";
import { fill, loadStylesheet } from "../shared/dom.js";
import { setCrumbs } from "../shared/header.js";
import { href, showFailure } from "../shared/router.js";
import { showWorkplaces } from "../shared/workplaces.js";
import { createCockpit } from "./view/cockpit.js";
import { createWall } from "./view/wall.js";

const STYLESHEETS = ["shared/player/player", "expert/expert", "expert/controls/controls", "live/live"];
await Promise.all(STYLESHEETS.map((name) => loadStylesheet(`/${name}.css`)));

/**
 * @param {HTMLElement} container
 * @param {string[]} segments
 * @param {Identity} identity
 */
export function mount(container, [, name, robot], identity) {
  let stopping = new AbortController();
  const stop = () => {
    stopping.abort();
    removeEventListener("pagehide", stop);
  };
  /** @param {Status} task */
  const show = (task) => {
    stopping.abort();
    const { signal } = (stopping = new AbortController());
    const onTask = (/** @type {Status} */ newer) => shapeOf(newer) === shapeOf(task) || show(newer);
    showWorkplaces(task, identity, "live");
    fill(container, robot ? createCockpit(task, robot, identity, signal, onTask) : createWall(task, signal));
  };

  setCrumbs([{ text: name, href: robot && href("live", name) }]);
  container.classList.add("labeling");
  addEventListener("pagehide", stop);
  api("GET", path`/tasks/${name}`, undefined, { quiet: true, signal: stopping.signal }).then(show, (error) =>
    showFailure(container, "This task cannot be opened", error),
  );
  return stop;
}
