// The tab on which a turn's or a worktree's changes are read, commented on and applied.

import { Refusal, get } from "./api.js";
import { Comments } from "./comments.js";
import { fileOf, tally } from "./diff.js";
import { button, count, el, fill, messageOf, placeholder, redrawn } from "./dom.js";

export class Changes {
  files = el("div", "files");
  index = el("nav", { className: "index", ariaLabel: "Files" });
  scope = el("span", "scope");
  conflict = el("div", "offer");
  hint = el("p", "quiet");
  /** The rows that take comments, in order, and what each shows. @type {Map<HTMLElement, {file: string, line: DiffLine}>} */
  rows = new Map();
  /** @type {Session | undefined} */
  session;
  /** @type {string | undefined} */
  turn;
  /** The address of the diff that is on show or on its way. */
  path = "";
  loads = 0;
  /** The part of each file that is on show, by name. @type {Map<string, HTMLDetailsElement>} */
  sections = new Map();

  /**
   * @param {string} id of the session
   * @param {(action: string, order?: Order) => Promise<void>} act
   */
  constructor(id, act) {
    this.id = id;
    this.act = act;
    this.comments = new Comments(id, () => this.drawDock());
    this.send = button("", () => this.sendComments(), "primary");
    this.apply = button("Apply to the folder", () => this.applyWork());
    this.drawScope = redrawn(this.scope, (/** @type {{worktree: boolean, turn?: string}} */ { worktree, turn }) => {
      const link = (/** @type {string} */ label, /** @type {string} */ tail, /** @type {boolean} */ current) =>
        el("a", { href: `#/${id}/changes${tail}`, ariaCurrent: current ? "page" : null }, label);
      const isLast = turn === "0" || (!turn && !worktree);
      return [worktree && link("Whole worktree", "", !turn), link("Last turn", "/0", isLast), !!Number(turn) && link("This turn", `/${turn}`, true)];
    });
    const tools = el("div", "tools", this.scope, button("Refresh", () => this.reload(), "plain"));
    const scroll = el("div", "scroll", el("div", "review", tools, this.index, this.files));
    const dock = el("div", "dock wide", this.conflict, el("div", "controls", this.hint, this.apply, this.send));
    this.element = el("div", { className: "pane", hidden: true }, scroll, dock);
    this.files.onclick = (event) => getSelection()?.isCollapsed && this.comment(event.target);
    this.files.onkeydown = (event) => this.press(event);
    this.drawDock();
  }

  /**
   * @param {boolean} visible
   * @param {string | undefined} turn
   */
  show(visible, turn) {
    this.element.hidden = !visible;
    this.turn = turn;
    this.path = "";
    if (this.session) this.update(this.session);
  }

  /** @param {Session} session */
  update(session) {
    this.session = session;
    this.drawDock();
    if (this.element.hidden) return;
    this.drawScope({ worktree: session.worktree, turn: this.turn });
    const path = `sessions/${this.id}/diff${session.worktree && !this.turn ? "" : `?turn=${Number(this.turn) || 0}`}`;
    if (path === this.path) return;
    this.path = path;
    fill(this.index);
    fill(this.files, placeholder("Comparing the files…"));
    this.reload();
  }

  async reload() {
    if (this.element.hidden || !this.path) return;
    const own = ++this.loads;
    try {
      const files = /** @type {DiffFile[]} */ (await get(this.path));
      if (own === this.loads) this.draw(files);
    } catch (error) {
      if (own !== this.loads) return;
      fill(this.index);
      fill(this.files, placeholder("The changes cannot be shown", messageOf(error), button("Try again", () => this.reload())));
    }
  }

  /**
   * Shows the files. A turn may end during a review, so what is folded stays so, and the comment that is being written keeps the focus.
   * @param {DiffFile[]} files
   */
  draw(files) {
    const refocus = this.comments.rememberFocus();
    this.rows.clear();
    this.comments.boxes.clear();
    const sections = files.map((file) => {
      let isFirst = true;
      return fileOf(file, (row, line) => {
        row.tabIndex = isFirst ? 0 : -1; // Tab goes from file to file, and the arrows from line to line
        isFirst = false;
        this.rows.set(row, { file: file.name, line });
        const comment = this.comments.find(file.name, line);
        if (comment) row.after(this.comments.boxOf(comment, row));
      });
    });
    for (const [i, file] of files.entries()) {
      const earlier = this.sections.get(file.name);
      sections[i].open = !earlier?.isConnected || earlier.open;
    }
    this.sections = new Map(files.map((file, i) => [file.name, sections[i]]));
    const none = files.length === 0 && placeholder("No changes", "Files that the session changes appear here, for you to read and comment on.");
    fill(this.files, this.comments.strays(), none, ...sections);
    const links = files.map((file, i) => {
      const name = el("span", "target", file.name || "Other changes");
      return el("button", { type: "button", title: file.name, onclick: () => sections[i].scrollIntoView() }, name, tally(file.added, file.removed));
    });
    fill(this.index, ...links);
    refocus();
    this.drawDock();
  }

  drawDock() {
    const written = this.comments.written().length;
    const idle = this.session?.state !== "running" && this.session?.state !== "waiting";
    this.send.hidden = written === 0;
    this.send.textContent = `Send ${count(written, "comment")}`;
    this.hint.textContent = written || this.rows.size === 0 ? "" : "Pick a line to comment on it.";
    this.apply.hidden = !this.session?.worktree;
    this.apply.disabled = !idle;
    this.apply.title = idle ? "" : "Wait for the turn to end, or cancel it";
    this.apply.classList.toggle("primary", written === 0);
  }

  /** @param {EventTarget | null} target */
  comment(target) {
    const row = /** @type {HTMLElement} */ (/** @type {HTMLElement} */ (target).closest(".line"));
    const shows = this.rows.get(row);
    if (shows) this.comments.edit(row, shows.file, shows.line);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const row = /** @type {HTMLElement} */ (event.target);
    if (!this.rows.has(row) || !["Enter", "ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") return this.comment(row);
    const rows = [...this.rows.keys()];
    rows[rows.indexOf(row) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }

  focus() {
    const [first] = this.rows.keys();
    first?.focus();
  }

  async sendComments() {
    await this.comments.send((order) => this.act("send", order));
    if (this.comments.kept.all.length === 0) location.hash = `#/${this.id}`;
  }

  async applyWork() {
    fill(this.conflict);
    try {
      await this.act("apply");
    } catch (error) {
      if (!(error instanceof Refusal && error.conflict)) throw error;
      const resolve = async () => {
        await this.act("resolve");
        fill(this.conflict);
        location.hash = `#/${this.id}`;
      };
      fill(this.conflict, el("p", "", `${messageOf(error)}.`), button("Have the session resolve it", resolve, "primary"));
    }
  }
}
