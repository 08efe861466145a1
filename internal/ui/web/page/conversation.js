// A session's conversation, as it streams.

import { get } from "./api.js";
import { detailOf, tally } from "./diff.js";
import { button, count, el, fill, markdown, messageOf, placeholder, redrawn } from "./dom.js";

/** How near to the end, in pixels, still counts as following it. */
const nearEnd = 60;

/** A Call is a folded row. What it was given and what it gave are fetched when it is unfolded. */
class Call {
  outcome = el("span", "outcome");
  body = el("div", "body");
  output = el("pre", "output");

  /**
   * @param {string} id of the session
   * @param {Item} item
   */
  constructor(id, item) {
    this.path = `sessions/${id}/calls/${item.seq}/${encodeURIComponent(item.call ?? "")}`;
    const summary = el("summary", "", el("span", "action", item.title), el("span", "target", item.text), this.outcome);
    this.element = el("details", { className: "fold call", ontoggle: () => this.load() }, summary, this.body);
  }

  async load() {
    if (!this.element.open) return;
    if (!this.body.firstChild) fill(this.body, el("p", "quiet pad", "Loading…"));
    try {
      fill(this.body, ...detailOf(await get(this.path)));
    } catch (error) {
      fill(this.body, el("p", "pad", messageOf(error), " ", button("Try again", () => this.load())));
    }
  }

  /** @param {string} text the end of what a running call has printed */
  showOutput(text) {
    this.output.textContent = text.trimEnd().split("\n").slice(-6).join("\n");
    if (!this.output.isConnected) this.element.after(this.output);
  }

  /** @param {Item} result */
  end(result) {
    this.element.className = `fold call ${result.failed ? "failed" : "ended"}`;
    fill(this.outcome, result.added || result.removed ? tally(result.added, result.removed) : result.text);
    this.output.remove();
    this.load();
  }
}

export class Conversation {
  items = el("div", "items", placeholder("Loading the conversation…"));
  /** What the screen adds below the conversation. */
  extras = el("div", "");
  plan = el("details", { className: "fold plan", hidden: true });
  /** The calls that have no result yet, by id. @type {Map<string, Call>} */
  open = new Map();
  following = true;
  /** Where it was last scrolled to. */
  top = 0;

  /** @param {string} id of the session */
  constructor(id) {
    this.id = id;
    const arriving = el("div", "answer");
    this.drawAnswer = redrawn(arriving, (/** @type {MarkdownNode[] | undefined} */ nodes) => [markdown(nodes)]);
    const status = el("div", "");
    this.drawStatus = redrawn(status, (/** @type {{doing: string, queue: string[], missed: string[]}} */ { doing, queue, missed }) => [
      ...missed.map((text) => el("div", "user queued", text, el("small", "", "Not sent: the turn ended first"))),
      ...queue.map((text) => el("div", "user queued", text, el("small", "", "Goes in at the next step"))),
      doing && el("p", { className: "doing", role: "status" }, doing),
    ]);
    const column = el("div", "column", this.items, arriving, status, this.extras);
    this.element = el("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: "Conversation" }, column);
    this.element.onscroll = () => {
      const { scrollHeight, scrollTop, clientHeight } = this.element;
      const movedUp = scrollTop < this.top;
      this.top = scrollTop;
      if (clientHeight === 0) return;
      if (scrollHeight - scrollTop - clientHeight < nearEnd) this.following = true;
      else if (movedUp) this.following = false;
    };
    this.items.onclick = (event) => {
      if (event.target instanceof Element && event.target.closest("summary")) this.following = false; // what is unfolded must stay in view
    };
  }

  /**
   * Makes a change, and keeps the end in view unless the user has scrolled away from it.
   * @param {() => void} change
   */
  keepAtEnd(change) {
    change();
    if (this.following) this.scrollToEnd();
  }

  scrollToEnd() {
    this.following = true;
    this.element.scrollTop = this.element.scrollHeight;
  }

  /** @param {Update} update */
  take(update) {
    if (update.reset) {
      fill(this.items);
      this.open.clear();
      this.plan.hidden = true;
    }
    if (update.items) this.items.querySelector(":scope > .placeholder")?.remove();
    for (const item of update.items ?? []) this.add(item);
    if (!this.items.firstChild) fill(this.items, placeholder("Nothing here now", "Every turn has been undone. Redo brings one back, or send a message."));
    for (const notice of update.notices ?? []) this.items.append(el("p", "notice", notice));

    const { running, doing, answer, outputs = {}, queue = [], missed = [], questions } = update.live;
    for (const [id, text] of Object.entries(outputs)) this.open.get(id)?.showOutput(text);
    this.items.classList.toggle("working", running && !questions);
    this.drawAnswer(answer);
    this.drawStatus({ doing: running && !questions && !answer ? doing || "Working" : "", queue, missed });
  }

  /** @param {Item} item */
  add(item) {
    const id = item.call ?? "";
    if (item.kind === "started") {
      this.open.get(id)?.element.classList.add("started");
    } else if (item.kind === "result") {
      this.open.get(id)?.end(item);
      this.open.delete(id);
    } else if (item.kind === "call") {
      const call = new Call(this.id, item);
      this.open.set(id, call);
      this.items.append(call.element);
      if (item.plan) this.showPlan(item.plan);
    } else {
      this.items.append(this.elementOf(item));
    }
  }

  /** @param {Item} item */
  elementOf(item) {
    switch (item.kind) {
      case "user":
        return el("div", { className: "user", dir: "auto" }, item.text);
      case "answer":
        return el("div", "answer", markdown(item.nodes));
      case "thinking":
        return fold("Thinking", item.text?.slice(0, 200), el("p", "thought", item.text));
      case "note":
        return fold("Note", item.title, el("pre", "", item.text));
      case "receipt":
        return el(
          "section",
          { className: "receipt", ariaLabel: "Receipt" },
          el("ul", "", ...(item.lines ?? []).map((line) => el("li", line.warns ? "warns" : "", line.text))),
          !!item.files && el("a", { className: "button", href: `#/${this.id}/changes/${item.seq}` }, `Review ${count(item.files, "file")}`),
        );
      default:
        return el("p", "failure", messageOf(item.text));
    }
  }

  /** @param {Step[]} steps */
  showPlan(steps) {
    const done = steps.filter((step) => step.state === "done").length;
    const current = steps.find((step) => step.state === "doing") ?? steps.find((step) => step.state !== "done");
    const summary = el("summary", "", el("span", "action", "Plan"), el("span", "target", current?.text ?? "All done"), el("span", "outcome", `${done} of ${steps.length}`));
    fill(this.plan, summary, el("ol", "", ...steps.map((step) => el("li", `step-${step.state}`, step.text))));
    this.plan.hidden = steps.length === 0;
  }
}

/**
 * @param {string} title
 * @param {string | undefined} gist
 * @param {HTMLElement} content
 */
function fold(title, gist, content) {
  return el("details", "fold aside", el("summary", "", el("span", "action", title), el("span", "target", gist)), el("div", "body", content));
}
