/** How programs reach this server. */

let pin = "";

/** @param {import("../shared/types.js").Identity} identity */
export function learnAddress(identity) {
  pin = identity.pin ? `#pin=${identity.pin}` : "";
}

/** The shell's lines that connect a robot or a worker. */
export function connectionLines() {
  return `export DIRK_URL='${location.origin}${pin}'\nexport DIRK_TOKEN=the-token`;
}
