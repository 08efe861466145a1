// The page's start: its address, the list that it keeps fresh, and its keys.

import { Refusal, get, sleep, takeToken } from "./api.js";
import { byId, el, fill, messageOf, placeholder } from "./dom.js";
import { SessionList } from "./list.js";
import { SessionScreen } from "./session.js";
import { StartScreen } from "./start.js";
import { keep } from "./storage.js";

const main = byId("main");
const keys = /** @type {HTMLDialogElement} */ (byId("keys"));
const list = new SessionList(byId("sessions"));

/** @type {Overview | undefined} */
let overview;
/** @type {SessionScreen | StartScreen | undefined} */
let screen;
let locked = false;

/** Shows what the address names: #/, #/new, #/ID, #/ID/changes or #/ID/changes/SEQ. */
function route() {
  takeToken();
  keep("route", location.hash || "#/");
  const [, name = "", tab, turn] = location.hash.split("/");
  const id = /^[\w-]+$/.test(name) && name !== "new" ? name : "";
  document.body.dataset.screen = name ? "main" : "list";
  if (!(screen instanceof SessionScreen && screen.id === id)) {
    screen?.close();
    fill(byId("toasts"));
    screen = id ? new SessionScreen(id, refresh) : new StartScreen(refresh);
    fill(main, screen.element);
  }
  if (screen instanceof SessionScreen) screen.showTab(tab === "changes", turn);
  if (name === "new") screen.focus();
  draw();
}

function draw() {
  if (!overview || !screen) return;
  list.show(overview.sessions, screen instanceof SessionScreen ? screen.id : "");
  screen.update(overview);
  const waiting = overview.sessions.filter((session) => session.state === "waiting").length;
  document.title = waiting ? `(${waiting}) Kerf` : "Kerf";
}

let newest = 0;

/** Asks for the sessions, and says so if the server cannot be reached or wants another token. */
async function refresh() {
  const banner = byId("banner");
  const own = ++newest;
  try {
    const fresh = await get("sessions", 10_000);
    if (own !== newest) return;
    overview = fresh;
    banner.hidden = true;
    if (locked) route();
    locked = false;
    draw();
  } catch (error) {
    if (own !== newest) return;
    const lacksToken = error instanceof Refusal && error.status === 401;
    banner.hidden = lacksToken;
    fill(banner, error instanceof Refusal ? messageOf(error) : "Reconnecting… Your sessions go on. If this stays, check that kerf web is running.");
    if (lacksToken) lock();
  }
}

function lock() {
  if (screen === undefined) return;
  locked = true;
  screen.close();
  screen = undefined;
  document.body.dataset.screen = "locked";
  const advice = el("p", "", "Open the whole address that ", el("code", "", "kerf web"), " printed. It has a new token each time that it starts.");
  fill(main, placeholder("This page needs its token", advice));
}

/** @param {number} by */
function moveSession(by) {
  const sessions = overview?.sessions ?? [];
  const at = sessions.findIndex((session) => screen instanceof SessionScreen && session.id === screen.id);
  const next = sessions[at + by];
  if (next) location.hash = `#/${next.id}`;
}

/** @type {Record<string, () => void>} */
const shortcuts = {
  j: () => moveSession(1),
  k: () => moveSession(-1),
  n: () => (location.hash = "#/new"),
  c: () => screen instanceof SessionScreen && screen.toggleTab(),
  "/": () => screen?.focus(),
  "?": () => keys.showModal(),
};

document.addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLTextAreaElement) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified || keys.open || !Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
});
byId("show-keys").onclick = () => keys.showModal();
byId("close-keys").onclick = () => keys.close();
window.addEventListener("hashchange", route);

route();
for (;;) {
  await refresh();
  await sleep(document.hidden ? 5000 : 1000);
}
