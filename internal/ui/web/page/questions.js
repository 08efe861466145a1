// The approvals and questions that a session waits for.

import { Composer, textBox } from "./composer.js";
import { detailOf } from "./diff.js";
import { button, el } from "./dom.js";

/** @typedef {(answer: NonNullable<Order["answer"]>) => Promise<void>} Respond */

export class Questions {
  element = el("div", { ariaLive: "polite" });
  /** Each card stays as it is until its question closes, so that what is typed in it stays too. @type {Map<string, HTMLElement>} */
  cards = new Map();

  /** @param {Respond} respond */
  constructor(respond) {
    this.respond = respond;
  }

  /**
   * Reports whether any of the questions is new.
   * @param {Question[]} questions
   */
  show(questions) {
    const fresh = questions.filter(({ id }) => !this.cards.has(id));
    for (const [id, card] of this.cards) {
      if (questions.some((question) => question.id === id)) continue;
      card.remove();
      this.cards.delete(id);
    }
    for (const question of fresh) {
      const controls = question.inquiry ? inquiry(question, this.respond) : approval(question, this.respond);
      const card = el("section", { className: "question", ariaLabel: "Question", tabIndex: -1 }, el("h2", "", question.title), ...controls);
      this.cards.set(question.id, card);
      this.element.append(card);
    }
    return fresh.length > 0;
  }

  /** Moves the focus to the first question, and not to a button, so that no stray key answers it. Reports whether there is one. */
  focus() {
    const [first] = this.cards.values();
    first?.focus();
    return first !== undefined;
  }
}

/**
 * @param {Question} question
 * @param {Respond} respond
 */
function approval(question, respond) {
  const { id } = question;
  const refuse = button("Refuse", () => respond({ id, choice: "no", text: reason.value.trim() }), "danger");
  const reason = textBox("Why not? (optional)", () => refuse.click());
  return [
    el("div", "body", ...detailOf(question)),
    question.reason && el("p", "quiet", `Why Kerf asks: ${question.reason}`),
    el(
      "div",
      "controls",
      button("Approve", () => respond({ id, choice: "yes" }), "primary"),
      question.always && button(`Allow ${question.always}`, () => respond({ id, choice: "always" })),
      question.mount && button(`Work in ${question.mount}`, () => respond({ id, choice: "mount" })),
    ),
    el("div", "composer", reason, refuse),
  ];
}

/**
 * @param {Question} question
 * @param {Respond} respond
 */
function inquiry(question, respond) {
  const say = (/** @type {string} */ text) => respond({ id: question.id, choice: "yes", text });
  const own = new Composer(question.id, "Your answer", "Answer", (draft) => say(draft.text));
  const options = (question.options ?? []).map((option) => button(option, () => say(option)));
  return [options.length > 0 && el("div", "controls", ...options), el("div", "composer", own.box, own.button)];
}
