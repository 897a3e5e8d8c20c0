/** Shows the commands: as buttons that carry their key, and as the shortcut sheet. */
/** @import { Command } from "../commands.js" */
/** @import { Control } from "../controls/control.js" */
import { openDialog } from "../../shared/dialog.js";
import { h } from "../../shared/dom.js";
import { keyName } from "../controls/control.js";

/**
 * A command's keys. Where the task has taken a letter for a choice, Shift still reaches the command.
 * @param {Command} command
 * @param {Control} control
 */
function keysOf({ keys }, control) {
  return keys.flatMap((key) => {
    if (!control.binding(key)) return [keyName(key)];
    return /^[a-z]$/.test(key) ? [`⇧${keyName(key)}`] : [];
  });
}

/**
 * @param {Command} command
 * @param {Control} control
 * @param {string | Node} text
 * @param {string} [kind] the button's class
 */
export function commandButton(command, control, text, kind) {
  const [key] = keysOf(command, control);
  return h(
    "button",
    { class: kind, onclick: command.run },
    text,
    key && h("kbd", { "aria-hidden": true }, key),
    command.button && h("kbd", { class: "on-gamepad", "aria-hidden": true }, command.button),
  );
}

/**
 * @param {Command[]} commands
 * @param {Control} control
 * @param {Control["help"]} [help] the lines before the commands
 */
export function showShortcuts(commands, control, help = control.help) {
  const lines = [
    ...help,
    ...commands.map((command) => [command.text, keysOf(command, control).join(" "), command.button ?? ""]),
  ];
  /** @param {string} keys */
  const cell = (keys) =>
    h(
      "td",
      {},
      keys.split(" ").map((key) => key && h("kbd", {}, key)),
    );
  const rows = lines.map(([text, ...keys]) => h("tr", {}, h("th", { scope: "row" }, text), keys.map(cell)));
  const titles = ["What", "Keyboard", "Gamepad"].map((title) => h("th", { scope: "col" }, title));
  openDialog(
    "Shortcuts",
    h("table", { class: "shortcuts" }, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows)),
  );
}
