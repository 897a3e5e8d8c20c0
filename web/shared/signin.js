/** @import { Identity } from "./types.js" */
import { api } from "./api.js";
import { fill, h } from "./dom.js";

/**
 * Trades an invitation's code or a token for a session cookie.
 * @param {string} secret
 * @returns {Promise<Identity>}
 */
export async function signIn(secret) {
  if (!/^[!-~]+$/.test(secret)) throw new Error("That is neither an invitation link nor a token.");
  return api("POST", "/session", undefined, { quiet: true, headers: { Authorization: `Bearer ${secret}` } });
}

/**
 * @param {HTMLElement} container
 * @param {string} problem why the user is not signed in, if there is more to say
 * @param {(identity: Identity) => void} onSignedIn
 */
export function showSignIn(container, problem, onSignedIn) {
  const secret = h("input", { type: "password", required: true, autocomplete: "off" });
  const alert = h("p", { class: "notice bad", role: "alert", hidden: !problem }, problem);
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const pasted = secret.value.trim();
    signIn(/#invite=([^&]+)/.exec(pasted)?.[1] ?? pasted).then(onSignedIn, (error) => {
      fill(alert, error.message).hidden = false;
    });
  };
  fill(
    container,
    h(
      "form",
      { class: "card stack sign-in", onsubmit },
      h("h1", {}, "Sign in"),
      h("p", { class: "muted" }, "Open the invitation link that your operator sent you, or paste it here."),
      alert,
      h("label", { class: "field" }, "Invitation link or token", secret),
      h("button", { class: "primary" }, "Sign in"),
    ),
  );
  secret.focus();
}
