/** Builds DOM. Strings become text nodes, so no data is ever parsed as markup. */

/** @typedef {Node | string | number | null | undefined | false | readonly unknown[]} Child */
/**
 * `onclick` and the like are listeners, and `style` is an object of CSS properties. The rest are attributes: true sets
 * an empty one, and false, null and undefined leave it out. An `aria-` attribute spells its booleans out.
 * @typedef {Record<string, string | number | boolean | null | undefined | Record<string, string>
 *   | ((event: any) => unknown)>} Attributes
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(update(document.createElement(tag), attributes), ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(update(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);
}

/**
 * Sets or removes attributes.
 * @template {HTMLElement | SVGElement} Target
 * @param {Target} element
 * @param {Attributes} attributes
 */
export function update(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
    else if (typeof value === "object") for (const key in value) element.style.setProperty(key, value[key]);
    else {
      const text = value === true && !name.startsWith("aria-") ? "" : String(value);
      if (element.getAttribute(name) !== text) element.setAttribute(name, text); // or it is drawn again
    }
  }
  return element;
}

/**
 * Replaces an element's children.
 * @template {Element} Target
 * @param {Target} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap(nodes));
  return element;
}

/**
 * @param {unknown} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child == null || child === false) return [];
  return [child instanceof Node ? child : String(child)];
}

/**
 * Leaves unchanged text alone: this may run on every frame, and a pointer may be pressing on it.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {Map<string, Promise<void>>} */
const stylesheets = new Map();

/**
 * Adds a stylesheet to the page, once. Await it at the top of a module, and the module never draws unstyled.
 * @param {string} href
 */
export function loadStylesheet(href) {
  const loading =
    stylesheets.get(href) ??
    new Promise((onload, fail) => {
      const onerror = () => fail(new Error(`Could not load ${href}`));
      document.head.append(h("link", { rel: "stylesheet", href, onload, onerror }));
    });
  stylesheets.set(href, loading);
  return loading;
}

/** @param {string} id of an element in index.html */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
