/** The card that holds the control, and the buttons that answer. */
/** @import { Command, Commands } from "../commands.js" */
/** @import { Control } from "../controls/control.js" */
/** @import { Answer } from "../state/answer.js" */
import { h, setText, update } from "../../shared/dom.js";
import { commandButton } from "./shortcuts.js";

/**
 * @param {Answer} answer
 * @param {Control} control
 * @param {Commands} commands
 */
export function createPanel(answer, control, commands) {
  /** @type {(command: Command, text: string | Node, kind?: string) => HTMLButtonElement} */
  const button = (command, text, kind = "small") => commandButton(command, control, text, kind);
  const [mode, hint, saveText, driveText] = [h("span"), h("p", { class: "muted hint" }), h("span"), h("span")];
  const label = button({ ...commands.confirm, button: commands.commit.button }, "Label", "primary");
  const save = button(commands.confirm, saveText, "primary");
  const keyFrame = button(commands.commit, "Key frame");
  const removeKey = button({ ...commands.removeKey, keys: [] }, "Remove key frame");
  const drive = button(commands.drive, driveText);
  const widen = button(commands.stretch, "Stretch");
  const reveal = button(commands.reveal, "Show policy");
  const stretchTools = h("div", { class: "pair" }, keyFrame, removeKey);

  const element = h(
    "section",
    { class: "card panel", "aria-label": "Your answer" },
    h("div", { class: "row spread" }, h("h2", {}, "Your action"), mode),
    hint,
    control.element,
    label,
    save,
    stretchTools,
    h(
      "div",
      { class: "pair" },
      button(commands.cannotTell, "Cannot tell"),
      button(commands.beyondRecovery, "Beyond recovery"),
    ),
    h("div", { class: "pair" }, reveal, widen, drive),
  );

  const render = () => {
    const { item, stretch, playback } = answer;
    if (!item && mode.textContent) return; // the last state's panel stays while the next loads
    const [tone, text] = describe(answer);
    setText(update(mode, { class: `badge ${tone}` }), text);
    setText(
      hint,
      answer.drive
        ? "Hold the controls as if you were in charge."
        : stretch
          ? "Set key frames, or drive along."
          : control.hint,
    );
    label.hidden = Boolean(stretch) || (answer.space.choices !== null && Number.isNaN(answer.values[0]));
    save.hidden = stretchTools.hidden = !stretch;
    widen.hidden = item !== null && item.steps > 1;
    update(widen, { "aria-pressed": Boolean(stretch) });
    update(reveal, { "aria-pressed": answer.revealed });
    setText(driveText, answer.drive ? "Stop" : "Drive");
    if (stretch) {
      save.disabled = !stretch.keys.size || answer.drive !== null;
      removeKey.disabled = !stretch.keys.has(playback.step);
      setText(saveText, `Save ${stretch.steps.length} of ${stretch.last - stretch.first + 1} steps`);
    }
    if (item) control.render();
  };
  return { element, render };
}

/** @param {Answer} answer */
function describe({ item, drive, stretch, onState, playback }) {
  if (!item) return ["", "Loading"];
  if (drive) return onState ? ["bad", "Recording"] : ["warn", "Get ready"];
  if (!onState) return ["warn", "Lead-up"];
  return [
    "info",
    stretch ? `Step ${playback.step - stretch.first + 1} of ${stretch.last - stretch.first + 1}` : "This moment",
  ];
}
