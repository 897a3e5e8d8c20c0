/** What operators did, the newest first. */
/** @import { AuditEntry } from "../shared/types.js" */
/** @import { View } from "./live.js" */
import { h } from "../shared/dom.js";
import { formatClock } from "./format.js";
import { read } from "./live.js";
import { patch } from "./patch.js";
import { pageParameters, pager, withQuery } from "./query.js";
import { empty, muted, table } from "./widgets.js";

const PAGE_SIZE = 50;
const TIMES = ["expires", "before", "from", "to", "taken"];

/** @returns {View} */
export function auditView() {
  const element = h("div", { class: "card stack" });
  return {
    element,
    async update() {
      /** @type {{ entries: AuditEntry[], next: number | null }} */
      const { entries, next } = await read(withQuery("/audit", new URLSearchParams(pageParameters(PAGE_SIZE))));
      const none = empty("Nothing is recorded yet", "Each change that an operator makes appears here.");
      patch(element, entries.length ? entryTable(entries) : none, pager(next));
    },
  };
}

/** @param {AuditEntry[]} entries */
function entryTable(entries) {
  return table("Audit log", entries, ({ id }) => id, [
    { title: "Time", cell: ({ time }) => formatClock(time) },
    {
      title: "Operator",
      kind: "name",
      cell: ({ operator }) => (operator === null ? muted("the server") : h("b", {}, operator)),
    },
    { title: "Task", kind: "name", cell: ({ task }) => task },
    { title: "Action", cell: ({ action }) => h("code", {}, action) },
    { title: "Details", kind: "details", cell: ({ details }) => Object.entries(details).map(detail) },
  ]);
}

/** @param {[string, unknown]} member */
function detail([name, value]) {
  const isTime = typeof value === "number" && TIMES.includes(name);
  const text = isTime ? formatClock(value) : typeof value === "string" ? value : JSON.stringify(value);
  return h("span", {}, muted(`${name} `), h("bdi", {}, text), " ");
}
