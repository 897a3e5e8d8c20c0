/** What to do with a task that has no rollout yet. */
/** @import { Status } from "../../shared/types.js" */
import { h } from "../../shared/dom.js";
import { askForToken } from "../credentials.js";
import { button, card } from "../widgets.js";

/** @param {Status} task */
export function connectCard(task) {
  return card(
    "Connect a robot",
    null,
    h(
      "ol",
      { class: "steps" },
      h(
        "li",
        {},
        h("p", {}, "Give the robot a token. Its name is how it appears here."),
        button("Create a robot's token", () => askForToken("robot")),
      ),
      h(
        "li",
        {},
        h("p", {}, "On the robot, say where the server is."),
        h("pre", {}, `export DIRK_URL=${location.origin}\nexport DIRK_TOKEN=its-token`),
      ),
      h(
        "li",
        {},
        h(
          "p",
          {},
          "Upload a short demonstration, with one row for each step. Then press Advance to train the first policy.",
        ),
        h("pre", {}, uploadCommand(task)),
        h(
          "p",
          { class: "muted" },
          "The Python package and libdirk do this for you, and also fetch and run each new policy.",
        ),
      ),
    ),
  );
}

/** @param {Status} task */
function uploadCommand({ name, spec: { observation, action } }) {
  const numbers = (size = 1) => `[[${size} number${size === 1 ? "" : "s"}], …]`;
  const fields = Object.entries(observation).map(
    ([key, { type, size }]) => `"${key}": ${type === "image" ? '["base64 JPEG or PNG", …]' : numbers(size)}`,
  );
  return [
    `curl -X PUT "$DIRK_URL/api/v1/tasks/${name}/rollouts/demonstration-1" \\`,
    `  -H "Authorization: Bearer $DIRK_TOKEN" -H "Content-Type: application/json" -d '{`,
    `  "observation": {${fields.join(", ")}},`,
    `  "action": ${action.type === "discrete" ? "[index of the choice, …]" : numbers(action.size)},`,
    `  "expert": true}'`,
  ].join("\n");
}
