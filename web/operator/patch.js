/**
 * Brings part of the page up to date in place, so that the focus, a selection and a click that is under way survive.
 * Views draw everything anew, and only the differences reach the page. Siblings are matched by `data-key`, or else by
 * their order. In a patched part, handlers must be `onclick` properties, as button() sets, and hold no element.
 */
/** @import { Child } from "../shared/dom.js" */
import { fill } from "../shared/dom.js";

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function patch(element, ...children) {
  patchChildren(element, fill(document.createElement("div"), ...children));
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchChildren(shown, wanted) {
  const [old, fresh] = [byIdentity(shown), byIdentity(wanted)];
  // Removing first means that what stays need not move, which would take its focus away.
  for (const [identity, node] of old) if (!fresh.has(identity)) node.remove();
  let next = shown.firstChild;
  for (const [identity, node] of fresh) {
    const kept = old.get(identity);
    if (kept) patchNode(kept, node);
    if (kept && kept === next) next = kept.nextSibling;
    else shown.insertBefore(kept ?? node, next);
  }
}

/** @param {Node} parent */
function byIdentity(parent) {
  /** @type {Map<string, ChildNode>} */
  const nodes = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const node of parent.childNodes) {
    const kind = `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    nodes.set(`${counts.get(kind)} ${kind}`, node);
  }
  return nodes;
}

/**
 * @param {Node} shownNode
 * @param {Node} wantedNode of the same kind
 */
function patchNode(shownNode, wantedNode) {
  if (shownNode.nodeValue !== wantedNode.nodeValue) shownNode.nodeValue = wantedNode.nodeValue;
  if (!(shownNode instanceof Element)) return;
  const [shown, wanted] = /** @type {HTMLElement[]} */ ([shownNode, wantedNode]);
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) === value) continue;
    if (name === "style")
      shown.style.cssText = value; // the CSP refuses the attribute
    else shown.setAttribute(name, value);
  }
  shown.onclick = wanted.onclick;
  patchChildren(shown, wanted);
}
