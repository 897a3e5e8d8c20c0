/** The cards beside the picture: the control with its buttons, and the demonstration. */
/** @import { Control } from "../../expert/controls/control.js" */
/** @import { LiveStatus } from "../../shared/types.js" */
/** @import { Commands, LiveCommand, Session } from "../commands.js" */
/** @import { Pilot } from "../state/pilot.js" */
import { commandButton } from "../../expert/view/shortcuts.js";
import { h, setText, update } from "../../shared/dom.js";

/** @param {{ pilot: Pilot, control: Control, commands: Commands, session: Session, hint: string }} parts */
export function createPanel({ pilot, control, commands, session, hint }) {
  /** @type {Map<HTMLButtonElement, LiveCommand>} */
  const buttons = new Map();
  /** @type {(command: LiveCommand, text: string, kind?: string) => HTMLButtonElement} */
  const button = (command, text, kind) => {
    const made = commandButton(command, control, text, kind);
    buttons.set(made, command);
    return made;
  };
  const hold = commandButton(
    { text: "", keys: [" "], button: "RT", run() {} },
    control,
    "Hold to drive",
    "primary hold",
  );
  const stop = button(commands.stop, "Stop", "danger");
  stop.onpointerdown = (event) => event.pointerType === "touch" && commands.stop.run(); // a second finger makes no click
  const noise = button(commands.noise, "Noise");
  const verdicts = [true, false].map((success) => {
    const onclick = () => (session.success = session.success === success ? undefined : success);
    return h("button", { class: "small", onclick }, success ? "It succeeded" : "It failed");
  });
  const verdict = h("div", { class: "pair", role: "group", "aria-label": "How it went" }, verdicts);
  const before = h("div", { class: "pair" }, button(commands.start, "Start a demonstration"), noise);
  const during = h("div", { class: "pair" }, button(commands.keep, "Keep"), button(commands.discard, "Discard"));
  const recorded = h("span", { class: "badge number" });
  const note = h("p", { class: "muted hint" });

  const driving = h(
    "section",
    { class: "card panel", "aria-label": "Your controls" },
    h("h2", {}, "Your controls"),
    h("p", { class: "muted hint" }, hint),
    control.element,
    hold,
    h("div", { class: "pair" }, stop, button(commands.resume, "Let the policy drive")),
  );
  const demonstration = h(
    "section",
    { class: "card panel", "aria-label": "Demonstration" },
    h("div", { class: "row spread" }, h("h2", {}, "Demonstration"), recorded),
    note,
    before,
    during,
    verdict,
  );

  /** @param {LiveStatus | undefined} status */
  const render = (status) => {
    const demonstrating = status !== undefined && status.episode !== "policy";
    for (const [each, command] of buttons) each.disabled = !command.possible();
    hold.disabled = pilot.obstacle !== null;
    before.hidden = demonstrating;
    during.hidden = recorded.hidden = !demonstrating;
    verdict.hidden = !demonstrating || status.success !== undefined;
    update(noise, { "aria-pressed": session.noise });
    verdicts.forEach((each, index) => update(each, { "aria-pressed": session.success === (index === 0) }));
    const seconds = session.drivenSteps / session.task.settings.fps;
    if (demonstrating) setText(recorded, `${Math.floor(seconds)} s driven${status.noise ? ", with noise" : ""}`);
    setText(note, demonstrating ? "Only a demonstration that you keep is stored." : noteOn(session));
  };
  return { elements: [driving, demonstration], render };
}

/** @param {Session} session */
function noteOn({ task, keptAt }) {
  if (keptAt !== null) return "You kept the last one. The robot sends it to the server.";
  if (!task.settings.loop.noise) return "Drive an episode yourself. Noise needs loop.noise in the spec.";
  if (task.policy === null) return "Drive an episode yourself. Noise needs a first policy.";
  return "Noise pushes the robot about, so that you show how to recover.";
}
