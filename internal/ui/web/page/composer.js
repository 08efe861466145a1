// A text box whose draft outlasts a reload, and is cleared only once the server has it.

import { button, el } from "./dom.js";
import { keep, newKey, recall } from "./storage.js";

/** On a touch screen there is no Shift+Enter, so Enter makes a new line. */
export const hasKeyboard = matchMedia("(hover: hover)").matches;

/**
 * Returns a text box that grows with its text. With a keyboard, Enter calls submit.
 * @param {string} label
 * @param {() => void} submit
 */
export function textBox(label, submit) {
  const box = el("textarea", { rows: 1, placeholder: label, ariaLabel: label });
  box.addEventListener("input", () => fit(box));
  box.onkeydown = (event) => {
    const sends = event.ctrlKey || event.metaKey || (hasKeyboard && !event.shiftKey);
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    submit();
  };
  return box;
}

/** @param {HTMLTextAreaElement} box */
export function fit(box) {
  box.rows = Math.min(10, box.value.split("\n").length); // where the style's field-sizing is unknown
}

export class Composer {
  /**
   * @param {string} name under which the draft is kept
   * @param {string} label of the box
   * @param {string} verb of the button
   * @param {(draft: Draft) => Promise<unknown>} send
   */
  constructor(name, label, verb, send) {
    this.name = `draft ${name}`;
    /** @type {Draft} */
    this.draft = recall(this.name, { text: "", key: newKey() });
    this.button = button(verb, () => this.submit(send), "primary");
    this.box = textBox(label, () => this.button.click());
    this.box.value = this.draft.text;
    this.box.addEventListener("input", () => this.set(this.box.value));
    fit(this.box);
  }

  /** @param {(draft: Draft) => Promise<unknown>} send */
  async submit(send) {
    const sent = this.draft;
    if (!sent.text.trim()) return this.box.focus();
    await send(sent);
    if (this.draft.text.startsWith(sent.text)) this.set(this.draft.text.slice(sent.text.length)); // more may have been typed since
  }

  /** @param {string} text */
  set(text) {
    this.draft = { text, key: newKey() };
    keep(this.name, this.draft);
    if (this.box.value !== text) this.box.value = text;
    fit(this.box);
  }
}
