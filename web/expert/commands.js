/** Everything that the page can be told to do besides moving the control. Buttons, keys, gamepad and help all read it. */
/** @import { Answer } from "./state/answer.js" */

/** By their index in the standard gamepad layout. */
export const GAMEPAD_BUTTONS = ["A", "B", "X", "Y", "LB", "RB", "LT", "RT", "Back", "Start", "L3", "R3"];

/**
 * @typedef {object} Command
 * @property {string} text
 * @property {string[]} keys in lower case where they are letters; the first is the one that buttons show
 * @property {string} [button] of the gamepad
 * @property {boolean} [repeats] while its key is held
 * @property {boolean} [urgent] works whatever has the focus, and whatever else is held
 * @property {() => unknown} run
 */

/**
 * @param {Answer} answer
 * @param {() => void} showHelp
 */
export function createCommands(answer, showHelp) {
  const { playback } = answer;
  /** A resting pointer would hide the key frames that the playhead moves over. */
  const moving = (/** @type {() => void} */ move) => () => {
    if (answer.stretch && !answer.drive) answer.aim(null);
    move();
  };
  const stepBy = (/** @type {number} */ steps) => moving(() => playback.seek(playback.target + steps));
  /** @satisfies {Record<string, Command>} */
  const commands = {
    confirm: {
      text: "Label the state, or save the stretch",
      keys: ["Enter"],
      button: "RT",
      run: () => (answer.stretch?.keys.size ? answer.save() : answer.commit()),
    },
    commit: { text: "Label the state, or set a key frame", keys: ["k"], button: "A", run: () => answer.commit() },
    undo: { text: "Undo", keys: ["z", "Backspace"], button: "B", run: () => answer.undo() },
    cannotTell: { text: "Skip: cannot tell", keys: ["x"], button: "LT", run: () => answer.skip("cannot tell") },
    beyondRecovery: {
      text: "Skip: beyond recovery",
      keys: ["b"],
      button: "Back",
      run: () => answer.skip("beyond recovery"),
    },
    reveal: { text: "Show or hide the policy's action", keys: ["p"], button: "Y", run: () => answer.toggleReveal() },
    play: { text: "Play or pause", keys: [" "], button: "X", run: moving(() => playback.toggle()) },
    back: { text: "One step back", keys: [","], button: "LB", repeats: true, run: stepBy(-1) },
    forward: { text: "One step on", keys: ["."], button: "RB", repeats: true, run: stepBy(1) },
    home: { text: "Go to the state", keys: ["Escape"], run: moving(() => playback.seek(answer.item?.step ?? 0)) },
    speed: { text: "Change the playback speed", keys: ["l"], button: "L3", run: () => playback.setSpeed() },
    stretch: {
      text: "Label a stretch, or a single state",
      keys: ["t"],
      button: "R3",
      run: () => answer.toggleStretch(),
    },
    drive: { text: "Drive along, or stop", keys: ["r"], button: "Start", run: () => answer.toggleDrive() },
    removeKey: { text: "Remove the key frame", keys: ["Delete"], run: () => answer.removeKeyFrame() },
    help: { text: "Show this sheet", keys: ["?"], run: showHelp },
  };
  return commands;
}

/** @typedef {ReturnType<typeof createCommands>} Commands */
