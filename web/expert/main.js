/** The expert's page, at #/label/TASK. */
/** @import { Identity, Status } from "../shared/types.js" */
import { api, path, watch } from "../shared/api.js";
import { fill, loadStylesheet } from "../shared/dom.js";
import { setCrumbs } from "../shared/header.js";
import { showFailure } from "../shared/router.js";
import { showWorkplaces } from "../shared/workplaces.js";
import { outboxOf } from "./state/outbox.js";
import { shapeOf } from "./state/space.js";
import { createDesk } from "./view/desk.js";

await Promise.all(["/expert/expert.css", "/expert/controls/controls.css"].map(loadStylesheet));

/**
 * @param {HTMLElement} container
 * @param {string[]} segments
 * @param {Identity} identity
 */
export function mount(container, [, name], identity) {
  const stopping = new AbortController();
  const { signal } = stopping;
  const outbox = outboxOf(identity.name, name);
  /** @type {ReturnType<typeof createDesk> | undefined} */
  let desk;
  let built = "";
  let stopWatching = () => {};

  /** @param {Status} task */
  const show = (task) => {
    if (desk && built === shapeOf(task)) return desk.update(task);
    desk?.stop();
    showWorkplaces(task, identity, "label");
    desk = createDesk(task, outbox);
    built = shapeOf(task);
    fill(container, desk.element);
  };
  const stop = () => {
    stopping.abort();
    stopWatching();
    desk?.stop();
  };

  setCrumbs([{ text: name }]);
  container.classList.add("labeling");
  addEventListener("pagehide", stop, { signal });
  api("GET", path`/tasks/${name}`, undefined, { quiet: true, signal }).then(
    (task) => {
      show(task);
      stopWatching = watch(name, show, (connected) => desk?.setConnected(connected));
    },
    (error) => showFailure(container, "This task cannot be opened", error),
  );
  return stop;
}
