// Comments on the lines of a diff. They are kept as they are typed, and go to the session as one message.

import { fit, textBox } from "./composer.js";
import { button, el } from "./dom.js";
import { keep, newKey, recall } from "./storage.js";

export class Comments {
  /**
   * @param {string} id of the session
   * @param {() => void} changed
   */
  constructor(id, changed) {
    this.name = `comments ${id}`;
    this.changed = changed;
    /** @type {{all: LineComment[], key: string}} */
    this.kept = recall(this.name, { all: [], key: newKey() });
    /** The box of each comment that is on show. @type {Map<LineComment, HTMLElement>} */
    this.boxes = new Map();
  }

  /** Returns those that say something. */
  written() {
    return this.kept.all.filter((comment) => comment.text.trim());
  }

  /** @param {LineComment[]} all */
  save(all) {
    for (const [comment, box] of this.boxes) if (!all.includes(comment)) box.remove();
    this.kept = { all, key: newKey() };
    keep(this.name, this.kept);
    this.changed();
  }

  /**
   * Returns the comment on a line, if there is one.
   * @param {string} file
   * @param {DiffLine} line
   */
  find(file, line) {
    return this.kept.all.find((each) => each.number === line.number && each.sign === line.sign && each.file === file && each.code === codeOf(line));
  }

  /**
   * Puts the focus in the comment on a line, and begins one if there is none.
   * @param {HTMLElement} row
   * @param {string} file
   * @param {DiffLine} line
   */
  edit(row, file, line) {
    let comment = this.find(file, line);
    if (!comment) {
      comment = { file, sign: line.sign, number: line.number ?? 0, code: codeOf(line), text: "" };
      this.save([...this.kept.all, comment]);
      row.after(this.boxOf(comment, row));
    }
    this.boxes.get(comment)?.querySelector("textarea")?.focus();
  }

  /**
   * @param {LineComment} comment
   * @param {HTMLElement} [row] that gets the focus when the comment is finished
   */
  boxOf(comment, row) {
    const remove = () => {
      this.save(this.kept.all.filter((each) => each !== comment));
      row?.focus();
    };
    const text = textBox(`Comment on line ${comment.number}`, () => (comment.text.trim() ? row?.focus() : remove()));
    text.value = comment.text;
    fit(text);
    text.addEventListener("input", () => {
      comment.text = text.value;
      this.save(this.kept.all);
    });
    const box = el("div", "line-comment composer", text, button("Remove", remove, "plain"));
    this.boxes.set(comment, box);
    return box;
  }

  /** Returns a function that gives the focus back to the comment that has it now, once that has a new box. */
  rememberFocus() {
    const old = document.activeElement;
    const [comment] = [...this.boxes].find(([, box]) => box.contains(old)) ?? [];
    if (!comment || !(old instanceof HTMLTextAreaElement)) return () => {};
    const { selectionStart, selectionEnd } = old;
    return () => {
      const text = this.boxes.get(comment)?.querySelector("textarea");
      text?.focus();
      text?.setSelectionRange(selectionStart, selectionEnd);
    };
  }

  /**
   * Sends the comments, and forgets them. One that was begun or changed meanwhile stays.
   * @param {(order: Order) => Promise<void>} post
   */
  async send(post) {
    const sent = new Map(this.kept.all.map((comment) => [comment, comment.text]));
    await post(this.order());
    this.save(this.kept.all.filter((comment) => sent.get(comment) !== comment.text));
  }

  /** Returns the comments whose lines are not in the diff that is on show, since they would be sent too. */
  strays() {
    const strays = this.written().filter((comment) => !this.boxes.has(comment));
    const shown = strays.flatMap((comment) => [el("p", "pad quiet", placeOf(comment)), this.boxOf(comment)]);
    return strays.length > 0 && el("details", { className: "file", open: true }, el("summary", "", "Comments on other lines"), ...shown);
  }

  /**
   * Returns the message. The comments are its data, so that an @ in the code attaches nothing.
   * @returns {Order}
   */
  order() {
    const parts = this.written().map((comment) => `${placeOf(comment)}\n> ${comment.code.trim()}\n${comment.text.trim()}`);
    return { key: this.kept.key, text: "Please address these comments on your changes.", data: parts.join("\n\n") };
  }
}

/** @param {DiffLine} line */
function codeOf(line) {
  return (line.spans ?? []).map((span) => span.text).join("");
}

/** @param {LineComment} comment */
function placeOf(comment) {
  return `${comment.file}:${comment.number}${comment.sign === "-" ? " (a removed line)" : ""}`;
}
