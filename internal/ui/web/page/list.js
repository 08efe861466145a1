// The list of sessions.

import { el, redrawn } from "./dom.js";

/** How many finished sessions are listed at first. */
const firstPage = 100;

/** @type {Record<State, string>} */
const stateNames = { waiting: "Needs you", running: "Running", done: "Done", failed: "Failed", cancelled: "Cancelled", interrupted: "Interrupted" };

/** @param {State} state */
export function badge(state) {
  return el("span", `badge ${state}`, stateNames[state]);
}

export class SessionList {
  limit = firstPage;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.draw = redrawn(element, (/** @type {{sessions: Session[], selected: string}} */ { sessions, selected }) => {
      if (sessions.length === 0) return [el("p", "quiet pad", "No sessions yet. Start a task here, or run ", el("code", "", "kerf"), " in a terminal.")];
      const inState = (/** @type {State} */ state) => sessions.filter((session) => session.state === state);
      const finished = sessions.filter((session) => session.state !== "waiting" && session.state !== "running");
      const more = el("button", { type: "button", className: "link pad", onclick: () => (this.limit += 10 * firstPage) }, "Show older sessions");
      return [
        group("Needs you", inState("waiting"), selected),
        group("Running", inState("running"), selected),
        group("Earlier", finished.slice(0, this.limit), selected),
        finished.length > this.limit && more,
      ];
    });
  }

  /**
   * @param {Session[]} sessions
   * @param {string} selected
   */
  show(sessions, selected) {
    const focused = this.element.querySelector("a:focus")?.getAttribute("href");
    const view = { sessions, selected, limit: this.limit };
    this.draw(view);
    if (focused) /** @type {HTMLElement | null} */ (this.element.querySelector(`a[href="${focused}"]`))?.focus({ preventScroll: true });
  }
}

/**
 * @param {string} title
 * @param {Session[]} sessions
 * @param {string} selected
 */
function group(title, sessions, selected) {
  const rows = sessions.map((session) => el("li", "", row(session, session.id === selected)));
  return sessions.length > 0 && el("section", "", el("h2", "", title), el("ul", "", ...rows));
}

/**
 * @param {Session} session
 * @param {boolean} isSelected
 */
function row(session, isSelected) {
  const unusual = ["failed", "cancelled", "interrupted"].includes(session.state);
  const facts = [unusual && stateNames[session.state], session.folder, session.worktree && "worktree", session.cost];
  return el(
    "a",
    { href: `#/${session.id}`, className: `row ${session.state}`, ariaCurrent: isSelected ? "page" : null },
    el("span", "title", session.title),
    el("span", "age", session.age),
    session.detail && el("span", "detail", session.detail),
    el("span", "facts", facts.filter(Boolean).join(" · ")),
  );
}
