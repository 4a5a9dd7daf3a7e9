// Building and updating the page. Strings only ever become text nodes and attribute values.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

const SVG_TAGS = new Set(["svg", "path", "line", "rect", "text", "title"]);

/**
 * @param {string} selector a tag and its classes: "a.gpu.free"
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) {
      setAttribute(element, name, value === true ? "" : String(value));
    }
  }
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * The content policy forbids a style attribute, but not the same through the element.
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  if (name === "style") /** @type {HTMLElement} */ (element).style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * Changes only what differs, so that focus, selection, scrolling and typing survive an update.
 * @param {Node} parent
 * @param {Node[]} wanted
 */
export function patch(parent, wanted) {
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.appendChild(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof Element && fresh instanceof Element) patchElement(old, fresh);
    else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchElement(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  patch(old, [...fresh.childNodes]);
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}
