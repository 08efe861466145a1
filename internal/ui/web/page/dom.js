// Building elements. Text is always appended as text; nothing here or elsewhere assigns HTML.

/** @typedef {Node | string | false | undefined} Child */

/**
 * Returns a new element. A child that is false, empty or undefined is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties or the class alone
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(element, properties);
  else if (properties) element.className = properties;
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/** What the pointer is held down on. @type {Node | null} */
let pressed = null;
/** The drawing that waits for the press to end, by element. @type {Map<Element, () => void>} */
const putOff = new Map();

document.addEventListener("pointerdown", (event) => (pressed = event.target instanceof Node ? event.target : null));
for (const ending of ["pointerup", "pointercancel", "contextmenu"]) {
  document.addEventListener(ending, () => setTimeout(endPress)); // once the click has been handled
}

function endPress() {
  pressed = null;
  for (const draw of putOff.values()) draw();
}

/**
 * Returns a function that fills an element only if what it shows has changed, so that focus and selection stay.
 * It waits while the pointer is down in the element, since a browser drops a click on something that was replaced meanwhile.
 * @template T
 * @param {Element} element
 * @param {(value: T) => Child[]} draw
 * @returns {(value: T) => void}
 */
export function redrawn(element, draw) {
  let shown = "";
  return function redraw(value) {
    if (element.contains(pressed)) {
      putOff.set(element, () => redraw(value));
      return;
    }
    putOff.delete(element);
    const next = JSON.stringify([value]);
    if (next !== shown) fill(element, ...draw(value));
    shown = next;
  };
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Returns a button that does nothing more while its action runs, and shows the action's failure.
 * @param {string} label
 * @param {() => unknown} action
 * @param {string} [style]
 */
export function button(label, action, style = "") {
  const element = el("button", `button ${style}`, label);
  element.onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(messageOf(error), "bad");
    } finally {
      element.ariaBusy = null;
    }
  };
  return element;
}

/**
 * Returns an error's message as a sentence.
 * @param {unknown} error
 */
export function messageOf(error) {
  const message = error instanceof Error ? error.message : String(error);
  return message.charAt(0).toUpperCase() + message.slice(1);
}

/**
 * Shows a message at the edge of the page. A bad one stays until it is closed or another comes.
 * @param {string} text
 * @param {"" | "bad"} [style]
 */
export function toast(text, style = "") {
  const close = el("button", { className: "link", ariaLabel: "Close", onclick: () => box.remove() }, "✕");
  const box = el("div", `toast ${style}`, el("p", "", text), close);
  fill(byId("toasts"), box);
  if (!style) setTimeout(() => box.remove(), 8000);
}

/**
 * Returns what stands in for content that is absent, is on its way, or has failed.
 * @param {string} title
 * @param {...Child} advice
 */
export function placeholder(title, ...advice) {
  return el("div", "placeholder", el("h2", "", title), ...advice.map((part) => (typeof part === "string" ? el("p", "", part) : part)));
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * @param {MarkdownNode[] | undefined} nodes
 * @returns {DocumentFragment}
 */
export function markdown(nodes) {
  const fragment = new DocumentFragment();
  for (const node of nodes ?? []) {
    if (!node.tag) {
      fragment.append(node.text ?? "");
      continue;
    }
    const element = document.createElement(node.tag);
    element.append(node.text ?? markdown(node.children));
    if (node.class) element.className = node.class;
    if (node.start) element.setAttribute("start", String(node.start));
    if (node.href) Object.assign(element, { href: node.href, title: node.href, target: "_blank", rel: "noreferrer" });
    fragment.append(element);
  }
  return fragment;
}

/** @param {Span[] | undefined} spans */
export function code(spans) {
  const fragment = new DocumentFragment();
  for (const span of spans ?? []) fragment.append(span.class ? el("span", span.class, span.text) : span.text);
  return fragment;
}
