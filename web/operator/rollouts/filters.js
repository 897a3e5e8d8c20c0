/** The filters of the rollouts. They have the API's names in the route's query. */
/** @import { Robot } from "../../shared/types.js" */
import { h } from "../../shared/dom.js";
import { routeQuery } from "../../shared/router.js";
import { patch } from "../patch.js";
import { setQuery } from "../query.js";
import { button, field, options } from "../widgets.js";

const NAMES = ["outcome", "source", "robot", "policy", "round", "excluded", "id"];

/** Those that are set, as parameters for the API. */
export function chosenFilters() {
  return Object.fromEntries([...routeQuery()].filter(([name]) => NAMES.includes(name)));
}

export function createFilters() {
  /** @type {(name: string, choices: Parameters<typeof options>[0]) => HTMLSelectElement} */
  const select = (name, choices) => h("select", { name }, options([["", "Any"], ...choices]));
  const number = (/** @type {string} */ name) => h("input", { name, type: "number", min: 0, placeholder: "Any" });
  const controls = {
    Outcome: select("outcome", ["success", "failure", "unknown"]),
    Source: select("source", ["policy", "demonstration", "takeover", "mixed"]),
    Robot: select("robot", []),
    Policy: number("policy"),
    Round: number("round"),
    Excluded: select("excluded", [
      ["true", "Yes"],
      ["false", "No"],
    ]),
    Id: h("input", { name: "id", placeholder: "Any", spellcheck: "false" }),
  };

  /** @param {string[]} names */
  function listRobots(names) {
    const all = new Set([...names, chosenFilters().robot].filter(Boolean));
    patch(
      controls.Robot,
      options([["", "Any"], ...[...all].map((name) => /** @type {[string, string]} */ ([name, name]))]),
    );
  }
  function showChosen() {
    for (const control of Object.values(controls)) control.value = chosenFilters()[control.name] ?? "";
  }
  function clear() {
    setQuery(Object.fromEntries([...NAMES, "pages"].map((name) => [name, ""])));
    showChosen();
  }

  listRobots([]);
  showChosen();
  for (const control of Object.values(controls))
    control.oninput = () => control.validity.valid && setQuery({ [control.name]: control.value.trim(), pages: "" });
  const fields = Object.entries(controls).map(([label, control]) => field(label, control));
  return {
    element: h("div", { class: "filters", role: "search" }, fields, button("Clear", clear, { class: "quiet" })),
    showRobots: (/** @type {Robot[]} */ robots) => listRobots(robots.map(({ name }) => name)),
  };
}
