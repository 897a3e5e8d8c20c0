/** How the experts compare, and which of them stands out. */
/** @import { Agreement, Expert, Status } from "../../shared/types.js" */
import { h } from "../../shared/dom.js";
import { formatValue } from "../../shared/number.js";
import { href } from "../../shared/router.js";
import { formatCount, formatPercent } from "../format.js";
import { badge, callout, card, muted, table } from "../widgets.js";
import { dimensionsOf, relativeSize } from "./actions.js";
import { withdrawButton } from "./withdrawals.js";

const TITLE = "Quality";
const LEGEND =
  "Agreement is with other experts on the same state, and consistency with their own earlier label. Bias is the mean " +
  "difference from the known answer or the others, in the value where it is largest. Delay is how far their labels " +
  "trail the robot's actions. Telling who is wrong takes three experts, or known answers.";

/**
 * @param {Status} task
 * @param {Expert[]} experts
 */
export function suspectCallouts(task, experts) {
  return experts.map(({ name, quality }) => {
    if (!quality?.suspect) return null;
    const { agreement, known, delay } = quality;
    const text = [
      h("b", {}, `${name} is suspect.`),
      " Their labels are further off than the other experts', by more than chance explains.",
      agreement && ` They agree with the others in ${describe(agreement)} comparisons.`,
      known && ` They match ${describe(known)} known answers.`,
      delay ? ` They answer ${formatDelay(delay)} late.` : null,
    ];
    const review = h("a", { class: "button small", href: href("tasks", task.name, "review") }, "Review disputes");
    return callout(`suspect ${name}`, "bad", text, review, withdrawButton(task, name, "Withdraw their work"));
  });
}

/** @param {Agreement} agreement */
function describe({ share, count }) {
  return `${formatPercent(share)} of ${formatCount(count)}`;
}

/** @param {number} seconds */
function formatDelay(seconds) {
  return `${Math.round(1000 * seconds)} ms`;
}

/** @param {Status} task */
export function settingsLink({ name }) {
  return h("a", { href: href("tasks", name, "settings") }, "Settings");
}

/** @param {Status} task */
export function qualityOffHint(task) {
  return [
    "Quality control is off. Turn it on under ",
    settingsLink(task),
    ", and some states go to two experts, or twice to one, to show who is careless, biased or late.",
  ];
}

/**
 * @param {Status} task
 * @param {Expert[]} experts
 */
export function qualityCard(task, experts) {
  const settings = task.settings.quality;
  if (!settings) return card(TITLE, badge("Off"), h("p", { class: "muted" }, qualityOffHint(task)));
  const rows = experts.flatMap(({ name, quality }) => (quality ? [{ name, ...quality }] : []));
  if (!rows.length) return null;
  const isDiscrete = task.spec.action.type === "discrete";
  const checks = settings.overlap + settings.known + settings.repeats;
  return card(
    TITLE,
    muted(
      checks ? `Up to ${formatPercent(checks)} of claims are checks` : ["No checks are set in ", settingsLink(task)],
    ),
    table(TITLE, rows, ({ name }) => name, [
      {
        title: "Expert",
        kind: "name",
        cell: ({ name, suspect }) => [h("b", {}, name), suspect && [" ", badge("Suspect", "bad")]],
      },
      { title: "Agreement", cell: ({ agreement, suspect }) => rate(agreement, suspect) },
      { title: "Known answers", cell: ({ known, suspect }) => rate(known, suspect) },
      { title: "Consistency", cell: ({ consistency }) => rate(consistency, false) },
      { title: "Bias", kind: "number", cell: ({ bias }) => bias && largestBias(task, bias) },
      {
        title: "Delay",
        kind: "number",
        cell: ({ delay }) => (delay === null ? null : delay ? formatDelay(delay) : "None"),
      },
    ]),
    h("small", {}, !isDiscrete && `Two actions agree up to a distance of ${settings.tolerance}. `, LEGEND),
  );
}

/**
 * @param {Agreement | null} agreement
 * @param {boolean} suspect
 */
function rate(agreement, suspect) {
  if (!agreement) return null;
  const { share, count, distance } = agreement;
  return h(
    "span",
    { class: suspect ? "rate bad" : "rate", title: `Mean distance ${formatValue(distance)}` },
    h("span", { class: "gauge", style: { "--share": `${share}` } }),
    h("span", {}, h("b", {}, formatPercent(share)), muted(` of ${formatCount(count)}`)),
  );
}

/**
 * @param {Status} task
 * @param {number[]} bias
 */
function largestBias(task, bias) {
  const values = dimensionsOf(task).map((dimension, index) => {
    const amount = `${bias[index] > 0 ? "+" : ""}${formatValue(Number(bias[index].toFixed(3)))} ${dimension.unit}`;
    const text = bias.length > 1 ? `${dimension.name} ${amount}` : amount;
    return { text: text.trim(), size: relativeSize(dimension, bias[index]) };
  });
  const largest = values.reduce((most, value) => (value.size > most.size ? value : most));
  return h("span", { title: values.map(({ text }) => text).join("\n") }, largest.text);
}
