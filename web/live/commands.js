/** What the cockpit can be told to do besides driving. Buttons, keys, gamepad and help all read it. */
/** @import { Command } from "../expert/commands.js" */
/** @import { Status } from "../shared/types.js" */
/** @import { Pilot } from "./state/pilot.js" */
/** @import { Screen } from "./state/screen.js" */
import { api, path } from "../shared/api.js";

/**
 * @typedef {object} Session what the expert has chosen and done on this page
 * @property {Status} task
 * @property {boolean} mayTrain
 * @property {boolean} noise for the next demonstration
 * @property {boolean | undefined} success their verdict on this one
 * @property {number} drivenSteps of this one, whose recorded steps include its pauses
 * @property {number | null} keptAt by performance.now(), if their last one was kept
 * @typedef {Command & { possible(): boolean }} LiveCommand
 */

/**
 * @param {{ pilot: Pilot, screen: Screen, session: Session, showHelp: () => void, changed: () => void }} parts
 */
export function createCommands({ pilot, screen, session, showHelp, changed }) {
  const status = () => screen.drawn?.status;
  const demonstrating = () => status() !== undefined && status()?.episode !== "policy";
  /** @type {(command: LiveCommand) => LiveCommand} */
  const guarded = (command) => ({
    ...command,
    async run() {
      if (!command.possible()) return;
      await command.run();
      changed();
    },
  });
  return {
    stop: guarded({
      text: "Stop the robot",
      keys: ["Escape"],
      button: "B",
      urgent: true,
      possible: () => pilot.mayDrive,
      run: () => pilot.order("stop"),
    }),
    resume: guarded({
      text: "Let the policy drive",
      keys: ["r"],
      button: "Start",
      possible: () => !pilot.barrier && !demonstrating() && status()?.mode === "stopped" && !!status()?.can_resume,
      run: () => pilot.order("resume"),
    }),
    start: guarded({
      text: "Start a demonstration",
      keys: ["d"],
      button: "X",
      possible: () => !pilot.barrier && !pilot.holding && !demonstrating(),
      run() {
        [session.success, session.keptAt] = [undefined, null];
        return pilot.order("start", { noise: session.noise && session.task.settings.loop.noise > 0 });
      },
    }),
    keep: guarded({
      text: "Keep the demonstration",
      keys: ["k"],
      button: "A",
      possible: () => !pilot.barrier && demonstrating() && Boolean(status()?.steps),
      async run() {
        if (await pilot.order("keep", { success: session.success })) session.keptAt = performance.now();
      },
    }),
    discard: guarded({
      text: "Discard the demonstration",
      keys: ["x"],
      button: "Back",
      possible: () => !pilot.barrier && !pilot.holding && demonstrating(),
      run: () => pilot.order("discard"),
    }),
    noise: guarded({
      text: "Add noise to the next demonstration, or not",
      keys: ["n"],
      button: "Y",
      possible: () => !demonstrating() && session.task.settings.loop.noise > 0 && Boolean(status()?.policy),
      run: () => (session.noise = !session.noise),
    }),
    train: guarded({
      text: "Train the first policy",
      keys: ["t"],
      possible() {
        const { policy, candidate, counts, phase, job } = session.task;
        const untrained = policy === null && candidate === null && phase === "collecting" && !job;
        return session.mayTrain && untrained && counts.labels > 0 && !pilot.holding;
      },
      async run() {
        const { name, round, phase } = session.task;
        session.task = await api("POST", path`/tasks/${name}/advance`, { round, phase });
      },
    }),
    help: guarded({ text: "Show this sheet", keys: ["?"], possible: () => !pilot.holding, run: showHelp }),
  };
}

/** @typedef {ReturnType<typeof createCommands>} Commands */
