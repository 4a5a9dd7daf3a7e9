// Building and updating the page. Strings only ever become text nodes and attribute values.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

const SVG_TAGS = new Set(["svg", "path", "line", "rect", "circle", "title"]);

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
    if (value === null || value === undefined || value === false) continue;
    setAttribute(element, name, value === true ? "" : String(value));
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
  if (name === "style") {
    /** @type {HTMLElement} */ (element).style.cssText = value;
  } else {
    element.setAttribute(name, value);
  }
}

/** @param {?Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/**
 * Makes the parent's children like `wanted`. It changes only what differs, so that focus,
 * selection, scrolling and typing survive. An element with a data-key stays the same element while
 * its neighbours come and go.
 * @param {Node} parent
 * @param {Child[]} wanted
 */
export function patch(parent, wanted) {
  const freshNodes = wanted.filter((child) => child instanceof Node);
  const wantedKeys = new Set(freshNodes.map(keyOf));
  /** @type {Map<?string, ChildNode>} */
  const keyed = new Map();
  for (const old of [...parent.childNodes]) {
    const key = keyOf(old);
    if (key === null) continue;
    if (wantedKeys.has(key)) keyed.set(key, old);
    else old.remove();
  }

  freshNodes.forEach((fresh, index) => {
    const key = keyOf(fresh);
    const same = keyed.get(key);
    keyed.delete(key);
    // Moving an element would take its focus, so what has no key gives way to it.
    while (same && keyOf(parent.childNodes[index]) === null) parent.childNodes[index].remove();

    const old = parent.childNodes[index] ?? null;
    if (same) {
      if (same !== old) parent.insertBefore(same, old);
      patchNode(same, fresh);
    } else if (old && key === null && keyOf(old) === null) {
      patchNode(old, fresh);
    } else {
      parent.insertBefore(fresh, old);
    }
  });
  while (parent.childNodes.length > freshNodes.length) parent.lastChild?.remove();
}

/**
 * @param {ChildNode} old
 * @param {Node} fresh
 */
function patchNode(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName) {
    old.replaceWith(fresh);
  } else if (old instanceof Element && fresh instanceof Element) {
    patchElement(old, fresh);
  } else {
    old.nodeValue = fresh.nodeValue;
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchElement(old, fresh) {
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  // A custom element looks after the rest by itself.
  if (old.localName.includes("-")) return;

  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  patch(old, [...fresh.childNodes]);
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}
