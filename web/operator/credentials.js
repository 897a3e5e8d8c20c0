/** Dialogs that create an invitation or a token, and show it this once. */
/** @import { Child } from "../shared/dom.js" */
/** @import { Identity } from "../shared/types.js" */
import { openDialog } from "../shared/dialog.js";
import { h } from "../shared/dom.js";
import { href } from "../shared/router.js";
import { connectionLines } from "./address.js";
import { formatDate } from "./format.js";
import { send } from "./live.js";
import { copyable, field, form, options } from "./widgets.js";

const ROLES = {
  expert: "Expert: labels states",
  robot: "Robot: uploads rollouts and fetches policies",
  worker: "Worker: reads datasets and trains",
  operator: "Operator: may do everything",
};

/** @type {[number, string][]} */
const SPANS_IN_DAYS = [
  [0, "When it is revoked"],
  [1, "In a day"],
  [7, "In a week"],
  [30, "In 30 days"],
  [365, "In a year"],
];

/** @param {string} [task] whose labeling page the link opens */
export function askForInvitation(task) {
  askForIdentity("Invite a person", "Create the link", ["expert", "operator"], async (identity) => {
    const { path, expires } = await send("POST", "/invitations", identity, { quiet: true });
    const next = task ? `&next=${href("label", task).slice(1)}` : "";
    const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
    return [
      h(
        "p",
        {},
        `Send this link to ${identity.name}. It signs one browser in, until ${formatDate(expires)}, and is not shown again.`,
      ),
      copyable("Invitation link", location.origin + path + next),
      isLocal &&
        h(
          "p",
          { class: "notice warn" },
          `${location.host} means this machine. For someone elsewhere, put in the address that they reach the server at.`,
        ),
    ];
  });
}

/** @param {Identity["role"]} [role] if it is not the operator's to choose */
export function askForToken(role) {
  /** @type {Identity["role"][]} */
  const roles = role ? [role] : ["robot", "worker", "expert", "operator"];
  askForIdentity(role ? `Add a ${role}` : "Create a token", "Create the token", roles, async (identity) => {
    const { token } = await send("POST", "/tokens", identity, { quiet: true });
    const start = identity.role === "worker" ? "\ndirk worker" : "";
    return [
      h("p", {}, `This is the token of ${identity.name}. Copy it now: it is not shown again.`),
      copyable("Token", token),
      h("pre", {}, connectionLines() + start),
    ];
  });
}

/**
 * @param {string} title
 * @param {string} verb
 * @param {Identity["role"][]} roles
 * @param {(identity: Identity & { expires?: number }) => Promise<Child>} create resolves to what replaces the form
 */
function askForIdentity(title, verb, roles, create) {
  const name = h("input", { required: true, autofocus: true, autocomplete: "off", spellcheck: "false" });
  const role = h("select", {}, options(roles.map((each) => [each, ROLES[each]])));
  const tasks = h("input", { autocomplete: "off", spellcheck: "false", placeholder: "All of yours" });
  const span = h("select", {}, options(SPANS_IN_DAYS));
  const live = h(
    "select",
    {},
    options([
      ["", "No: may only watch"],
      ["yes", "Yes: may drive and stop live robots"],
    ]),
  );
  const liveField = field("Live control", live, "Only someone who has it can grant it.");
  const offerLive = () => (liveField.hidden = !["expert", "operator"].includes(roles[role.selectedIndex]));
  role.onchange = offerLive;
  offerLive();
  async function submit() {
    const [only, days] = [tasks.value.split(/[\s,]+/).filter(Boolean), Number(span.value)];
    const result = await create({
      name: name.value.trim(),
      role: roles[role.selectedIndex],
      ...(only.length > 0 && { tasks: only }),
      ...(live.value && !liveField.hidden && { live: true }),
      ...(days > 0 && { expires: Math.round(Date.now() / 1000) + 86400 * days }),
    });
    dialog.close();
    openDialog(title, result);
  }
  const dialog = openDialog(
    title,
    form({ class: "stack" }, submit, (problem) => [
      field("Name", name, "Labels, rollouts and jobs are recorded under this name."),
      roles.length > 1 && field("Role", role),
      field("Only these tasks", tasks, "With commas between them."),
      liveField,
      field("Access ends", span),
      problem,
      h("div", { class: "row end" }, h("button", { class: "primary" }, verb)),
    ]),
  );
}
