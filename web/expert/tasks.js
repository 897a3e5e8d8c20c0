/** The tasks that an expert can label. */
/** @import { Identity, Status } from "../shared/types.js" */
import { api, watch } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { href } from "../shared/router.js";
import { outboxOf } from "./state/outbox.js";

/**
 * @param {HTMLElement} container
 * @param {string[]} _segments
 * @param {Identity} identity
 */
export function mount(container, _segments, identity) {
  const list = h("div");
  fill(container, h("div", { class: "stack" }, h("h1", {}, "Choose a task"), list));
  return watch(null, async () => {
    /** @type {{ tasks: Status[] }} */
    const { tasks } = await api("GET", "/tasks");
    if (tasks.length === 1 && container.isConnected) return location.replace(href("label", tasks[0].name));
    for (const { name } of tasks) outboxOf(identity.name, name);
    const focused = document.activeElement?.getAttribute("href");
    const cards = tasks.map(card);
    const none = h("div", { class: "card empty" }, h("p", {}, "There is no task yet. The first one will open here."));
    fill(list, cards.length ? h("div", { class: "grid" }, cards) : none);
    cards.find((link) => link.getAttribute("href") === focused)?.focus();
  });
}

/** @param {Status} task */
function card({ name, counts, round, waiting_for }) {
  const badge = h("span", { class: counts.queued ? "badge info" : "badge" }, `${counts.queued || "Nothing"} to label`);
  return h(
    "a",
    { class: "card stack", href: href("label", name) },
    h("div", { class: "row spread" }, h("h2", {}, name), badge),
    h("p", { class: "muted" }, `Round ${round} is waiting for ${waiting_for}.`),
  );
}
