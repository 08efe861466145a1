// The screen that starts a task.

import { post } from "./api.js";
import { Composer } from "./composer.js";
import { el, toast } from "./dom.js";
import { keep, recall } from "./storage.js";

export class StartScreen {
  folder = el("strong", "", "this folder");

  /** @param {() => Promise<void>} refresh the list */
  constructor(refresh) {
    const worktree = choice("worktree", "Work in a worktree", "A private copy. Your folder changes only when you apply the work.");
    const plan = choice("plan", "Plan first", "It only reads, and waits for you to accept its plan.");
    this.composer = new Composer("new", "Describe the task", "Start", async (draft) => {
      const report = await post("sessions", { ...draft, worktree: worktree.box.checked, plan: plan.box.checked });
      await refresh();
      location.hash = `#/${report.id}`;
      const notices = report.notices?.join("\n");
      if (notices) window.addEventListener("hashchange", () => toast(notices), { once: true }); // after that has cleared the old ones
    });
    this.element = el(
      "div",
      "start",
      el("a", { href: "#/", className: "back" }, "‹ Sessions"),
      el("h1", "", "What should Kerf do?"),
      el("p", "quiet", "The task runs in ", this.folder, ", and goes on if you close this page."),
      el("div", "composer", this.composer.box, this.composer.button),
      worktree.label,
      plan.label,
    );
  }

  /** @param {Overview} overview */
  update(overview) {
    if (this.folder.textContent !== overview.folder) this.folder.textContent = overview.folder;
  }

  focus() {
    this.composer.box.focus();
  }

  close() {}
}

/**
 * Returns a check box that is remembered, in its label.
 * @param {string} name
 * @param {string} title
 * @param {string} help
 */
function choice(name, title, help) {
  const box = el("input", { type: "checkbox", checked: recall(name, false), onchange: () => keep(name, box.checked) });
  return { box, label: el("label", "choice", box, el("span", "", title, el("small", "", help))) };
}
