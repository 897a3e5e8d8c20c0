/** Starts the page: finds out who the user is, and shows the route or the sign-in form. */
/** @import { Identity } from "./types.js" */
import { api, ApiError } from "./api.js";
import { showHeader } from "./header.js";
import { clearView, showFailure, showRoute } from "./router.js";
import { showSignIn, signIn } from "./signin.js";

/** @type {Identity | null} */
let identity = null;

/** Tabs share one cookie, so each must learn when another changes it, or it would act under the wrong name. */
const tabs = new BroadcastChannel("dirk-session");
tabs.onmessage = (/** @type {MessageEvent<Identity | null>} */ { data }) => {
  if (data?.name !== identity?.name || data?.role !== identity?.role) become(data);
};

/** @param {Identity | null} user */
function switchTo(user) {
  tabs.postMessage(user);
  become(user);
}

/**
 * @param {Identity | null} user
 * @param {string} [problem]
 */
function become(user, problem = "") {
  const isPerson = user?.role === "operator" || user?.role === "expert";
  identity = isPerson ? user : null;
  window.dispatchEvent(new Event("dirk-user-changed"));
  showHeader(identity, signOut);
  if (identity) showRoute(identity);
  else showSignIn(clearView(), user ? `A ${user.role}'s token does not open these pages.` : problem, switchTo);
}

async function signOut() {
  clearView(); // while the view can still give its leases back
  await api("DELETE", "/session").then(
    () => switchTo(null),
    () => become(identity),
  );
}

async function start() {
  const link = new URLSearchParams(location.hash.slice(1));
  const code = link.get("invite");
  let problem = "";
  if (code !== null) {
    history.replaceState(null, "", `#${link.get("next") ?? "/"}`); // keeps the code out of the history
    try {
      return switchTo(await signIn(code));
    } catch (error) {
      problem = `This link did not sign you in: ${/** @type {Error} */ (error).message}`;
    }
  }
  try {
    become(await api("GET", "/session", undefined, { quiet: true })); // a link opened twice finds its own session
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) become(null, problem);
    else showFailure(clearView(), "dirk is not answering", error);
  }
}

window.addEventListener("hashchange", () => {
  if (location.hash.startsWith("#invite=")) start();
  else if (identity) showRoute(identity);
});
window.addEventListener("pageshow", ({ persisted }) => persisted && start()); // views stop when the page is left
window.addEventListener("dirk-signed-out", () => identity && become(null, "Your session has ended."));
window.addEventListener("unhandledrejection", (event) => {
  // api() has shown its failure, and an abort is no failure, so a click handler needs no catch of its own.
  if (event.reason instanceof ApiError || event.reason?.name === "AbortError") event.preventDefault();
});
start();
