// The screen of one session: its heading, its two tabs, and what the user can say to it.

import { follow, post } from "./api.js";
import { Changes } from "./changes.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { button, el, fill, messageOf, placeholder, redrawn, toast } from "./dom.js";
import { badge } from "./list.js";
import { Questions } from "./questions.js";

/** Session.detail while a plan waits. */
const planWaits = "Accept the plan?";

export class SessionScreen {
  ended = new AbortController();
  running = false;

  /**
   * @param {string} id
   * @param {() => Promise<void>} refresh the list
   */
  constructor(id, refresh) {
    this.id = id;
    this.refresh = refresh;
    this.conversation = new Conversation(id);
    this.questions = new Questions((answer) => this.act("answer", { answer }));
    this.changes = new Changes(id, (action, order) => this.act(action, order));
    this.composer = new Composer(id, "Message", "Send", (draft) => this.act("send", draft));
    this.cancel = button("Cancel turn", () => this.act("cancel"));
    this.cancel.hidden = true;

    const heading = el("div", "heading");
    this.drawHeading = redrawn(heading, headingOf);
    const offer = el("div", "offer");
    this.drawOffer = redrawn(offer, (/** @type {string} */ about) => this.offerOf(about));
    this.tabs = [el("a", { href: `#/${id}` }, "Conversation"), el("a", { href: `#/${id}/changes` }, "Changes")];
    this.travel = [button("Undo", () => this.act("undo"), "plain"), button("Redo", () => this.act("redo"), "plain")];
    const stop = button("Stop", () => this.act("stop"), "plain");
    stop.title = "End the session, with its turn and its jobs";
    const composer = el("div", "composer", this.composer.box, this.cancel, this.composer.button);
    this.conversation.extras.append(this.questions.element, offer);
    this.talk = el("div", "pane", this.conversation.element, el("div", "dock", this.conversation.plan, composer));
    const bar = el("div", "bar", el("nav", { className: "tabs", ariaLabel: "Views" }, ...this.tabs), ...this.travel, stop);
    const back = el("a", { href: "#/", className: "back", ariaLabel: "Sessions" }, "‹");
    this.element = el("div", "session", el("header", "", el("div", "top", back, heading), bar), this.talk, this.changes.element);

    follow(id, this.ended.signal, (update) => this.take(update), (refusal) => {
      const advice = refusal.status === 404 ? "It may have been removed. Pick another from the list." : messageOf(refusal);
      fill(this.conversation.items, placeholder("This session cannot be shown", advice));
      if (!this.changes.session) fill(this.changes.files, placeholder("This session cannot be shown", advice));
    });
  }

  /**
   * Sends the session an order, and shows what the server says of it.
   * @param {string} action
   * @param {Order} [order]
   */
  async act(action, order) {
    const report = await post(`sessions/${this.id}/${action}`, order);
    const said = [report.text, ...(report.notices ?? [])].filter(Boolean);
    if (said.length > 0) toast(said.join("\n"));
    if (action === "send") this.conversation.scrollToEnd();
    await this.refresh();
    if (["undo", "redo", "apply"].includes(action)) this.changes.reload();
  }

  /** @param {Update} update */
  take(update) {
    const { running, questions = [] } = update.live;
    this.conversation.keepAtEnd(() => {
      this.conversation.take(update);
      if (this.questions.show(questions)) this.conversation.following = true;
    });
    if (update.unsent) {
      this.composer.set([...update.unsent, this.composer.draft.text].join("\n").trim());
      toast("The turn ended before it took your message, which is back in the box.");
    }
    if (running === this.running) return;
    this.running = running;
    this.cancel.hidden = !running;
    this.composer.box.placeholder = running ? "Steer the turn" : "Message";
    for (const control of this.travel) control.disabled = running;
    if (!running) this.changes.reload();
    this.refresh();
  }

  /** @param {Overview} overview */
  update(overview) {
    const session = overview.sessions.find((each) => each.id === this.id);
    if (!session) return;
    this.drawHeading(session);
    this.changes.update(session);
    const about = session.state === "waiting" && session.detail === planWaits ? "plan" : session.state;
    this.conversation.keepAtEnd(() => this.drawOffer(this.running ? "" : about));
  }

  /**
   * Returns the next move that a session's state suggests.
   * @param {string} about
   */
  offerOf(about) {
    if (about === "plan") {
      return [el("p", "", "Accept this plan, or say what should change."), button("Accept the plan", () => this.act("accept_plan"), "primary")];
    }
    const why = { interrupted: "This turn was interrupted.", cancelled: "This turn was cancelled.", failed: "This turn did not finish." }[about];
    return why ? [el("p", "", why), button("Continue", () => this.act("resume"))] : [];
  }

  /**
   * @param {boolean} changes
   * @param {string | undefined} turn the Seq of any entry of the turn whose changes to show
   */
  showTab(changes, turn) {
    this.talk.hidden = changes;
    this.tabs[0].ariaCurrent = changes ? null : "page";
    this.tabs[1].ariaCurrent = changes ? "page" : null;
    this.changes.show(changes, turn);
    if (!changes) this.conversation.keepAtEnd(() => {});
  }

  toggleTab() {
    this.tabs[this.talk.hidden ? 0 : 1].click();
  }

  focus() {
    if (this.talk.hidden) this.changes.focus();
    else if (!this.questions.focus()) this.composer.box.focus();
  }

  close() {
    this.ended.abort();
  }
}

/** @param {Session} session */
function headingOf(session) {
  const facts = [session.folder, session.worktree && "in a worktree", session.model.split("/").pop(), session.cost, session.id];
  return [el("h1", { title: session.title }, session.title), badge(session.state), el("p", "facts", facts.filter(Boolean).join(" · "))];
}
