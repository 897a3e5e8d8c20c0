/** Where a task's round stands, in words. */
/** @import { Status } from "../shared/types.js" */
import { capitalised, counted, formatCount, formatPercent } from "./format.js";
import { badge } from "./widgets.js";

/** @param {Status} task */
export function statusBadges({ phase, paused, blocked, no_worker, candidate }) {
  return [
    blocked === null ? badge(capitalised(phase), "info") : badge("Blocked", "bad"),
    no_worker !== null && badge("No worker", "warn"),
    paused && badge("Paused", "warn"),
    candidate !== null && badge(`Candidate ${candidate}`, "warn"),
  ];
}

/** @param {Status} task */
export function waitingFor(task) {
  return `Waiting for ${task.waiting_for}`;
}

/**
 * @param {Status} task
 * @returns {{ share: number, text: string }}
 */
export function phaseProgress({ phase, progress, job, settings }) {
  if (phase === "training") {
    const share = job?.progress ?? 0;
    return { share, text: job?.state === "running" ? formatPercent(share) : (job?.state ?? "done") };
  }
  const [done, wanted, noun] =
    phase === "labeling"
      ? [progress.settled, progress.selected, "state"]
      : [progress.collected, settings.loop.rollouts_per_round, "episode"];
  return { share: Math.min(1, done / (wanted || 1)), text: `${formatCount(done)} of ${counted(wanted, noun)}` };
}
