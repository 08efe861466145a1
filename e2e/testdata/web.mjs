// Drives the page of `kerf web` in Chromium. web_test.go gives the settings on stdin, and runs this in the workspace.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { chromium } from "playwright-core";

const settings = JSON.parse(readFileSync(0, "utf8"));
const isPhone = settings.size === "phone";
const browser = await chromium.launch({
  executablePath: settings.chromium,
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const context = await browser.newContext(
  isPhone ? { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true, deviceScaleFactor: 2 } : { viewport: { width: 1280, height: 800 } },
);
context.setDefaultTimeout(60_000);
const page = await context.newPage();

let origin = settings.origin;
/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(String(error)));
page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
page.on("request", (request) => (!request.url().startsWith(origin) || request.url().includes(settings.token)) && faults.push(request.url()));

const open = () => page.goto(`${origin}/#token=${settings.token}`);
const kerf = (/** @type {string[]} */ ...args) => execFileSync(settings.kerf, args, { encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).trim();
const visible = (/** @type {string} */ selector, /** @type {string} */ text) => page.locator(selector).filter({ hasText: text, visible: true });
const sees = (/** @type {string} */ selector, /** @type {string} */ text) => visible(selector, text).first().waitFor();
const lacks = (/** @type {string} */ selector, /** @type {string} */ text) => visible(selector, text).first().waitFor({ state: "detached" });
const press = (/** @type {string} */ label) => visible(".button, .tabs a, .scope a", label).first().click();
const messageBox = page.locator(".dock textarea");

/** @param {string} text */
async function send(text) {
  await messageBox.fill(text);
  await press("Send");
}

async function toList() {
  if (isPhone) await page.locator(".back").click();
}

/** @param {string} title */
async function pick(title) {
  await visible(".row", title).click();
  await sees("h1", title);
}

/**
 * Wants nothing to stick out sideways, and saves the screen, light and dark, if that is asked for.
 * @param {string} name
 */
async function look(name) {
  const tooWide = await page.evaluate(() => [...document.querySelectorAll("body, .scroll, .dock, header")].filter((box) => box.scrollWidth > box.clientWidth + 1).length);
  assert.equal(tooWide, 0, `the screen "${name}" is wider than the window`);
  if (!settings.screenshots) return;
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${settings.screenshots}/${settings.size}-${name}-${colorScheme}.png`, animations: "disabled" });
  }
}

async function getIn() {
  await page.goto(origin);
  await sees("h2", "needs its token");
  await look("locked");
  await open();
  await sees("#sessions", "No sessions yet");
  assert.doesNotMatch(page.url(), /token/);
  assert.deepEqual(await context.cookies(), []);
  await look("empty");
}

async function runATask() {
  await press("New task");
  await page.getByLabel("Describe the task").fill("Add rate limiting to the login handler");
  await page.getByLabel("Work in a worktree").check();
  await look("start");
  await press("Start");
  await sees(".question", "by account?");
  await sees(".plan", "Read the handler0 of 2");
  await look("question");
  await press("By address");
  await sees(".question pre", "gofmt -l .");
  await sees(".badge", "Needs you");
  await look("approval");
  await press("Approve");
  await sees(".answer strong", "rate limited");
  await sees(".answer pre .keyword", "return");
  await sees(".answer td", "429");
  await sees(".receipt", "changed limit.go, login.go");
  await sees(".badge", "Done");
  await look("conversation");
  await visible(".call summary", "Read file").click();
  await sees(".call .result", "Login checks a password");
  await visible(".call summary", "Edit file").click();
  await sees(".call .line.added", "too many attempts");
  await look("unfolded");
  assert(!existsSync("limit.go"));
}

async function reviewAndApply() {
  await press("Review 2 files");
  await sees(".line.added .keyword", "const");
  await visible(".files .line", "const maxAttempts").click();
  await page.keyboard.type("Make it ten.");
  await visible(".files .line", "s.limiter.Allow").click();
  await page.keyboard.type("Good.");
  await page.reload();
  await sees(".button", "Send 2 comments");
  assert.equal(await page.getByLabel("Comment on line 10").inputValue(), "Make it ten.");
  await look("changes");
  await press("Send 2 comments");
  await sees(".answer", "now ten");
  await sees(".badge", "Done");

  await press("Changes");
  await sees(".files .line.added", "maxAttempts = 10");
  await press("Last turn");
  await sees(".files .line.removed", "maxAttempts = 5");
  await lacks(".files", "login.go");
  writeFileSync("login.go", readFileSync("login.go", "utf8").replace("\tuser, err :=", "\taccount, err :="));
  await press("Apply to the folder");
  await sees(".offer", "both changed login.go");
  await look("conflict");
  await press("Have the session resolve it");
  await sees(".answer", "conflict is resolved");
  await sees(".badge", "Done");
  await press("Changes");
  await press("Apply to the folder");
  await sees(".toast", "Applied to the folder: limit.go, login.go");
  await press("Undo");
  await sees(".toast", "Undid");
  assert(!existsSync("limit.go"));
  await press("Redo");
  await sees(".toast", "Redid");
  await page.locator(".toast button").click();
}

async function tendOthers() {
  await toList();
  kerf("--bg", "Upgrade the database");
  kerf("--bg", "--plan", "Split the shop package");
  kerf("--bg", "Fix the flaky checkout test");
  kerf("--bg", "Speed up the product search");
  await sees(".row.waiting", "brew upgrade");
  await sees(".row.waiting", "Accept the plan?");
  await sees(".row.running", "measuring");
  await sees(".row.failed", "key has expired");
  assert.deepEqual(await page.locator(".row").evaluateAll((rows) => rows.map((row) => row.classList[1])), ["waiting", "waiting", "running", "failed", "done"]);
  assert.equal(await page.title(), "(2) Kerf");
  await look("list");
  await pick("Add rate");
  await press("Changes");
  await press("Last turn");
  await sees(".files .line.added", "maxAttempts");
  await visible(".files .line", "const maxAttempts").click();
  await page.keyboard.type("Should this be a setting?");
  await look("overview");

  await toList();
  await pick("Speed up");
  await sees(".output", "measuring"); // which it printed before the page came
  await send("Mind the cache.");
  await sees(".queued", "Mind the cache.");
  await look("running");
  writeFileSync("measured", "");
  await sees(".call.started", "sleep 300");
  await press("Cancel turn");
  await sees(".offer", "cancelled");
  await press("Stop");
  await sees(".toast", "stopped");
  await press("Continue");
  await sees(".answer", "search is faster");

  await toList();
  await pick("Upgrade");
  await page.getByLabel("Why not?").fill("Not on this machine");
  await press("Refuse");
  await sees(".receipt .warns", "refused");

  await toList();
  await pick("Split");
  await sees(".answer ol", "Move the cart");
  await press("Accept the plan");
  await sees(".answer", "Both are moved");

  await toList();
  await pick("Fix the flaky");
  await sees(".failure", "key has expired");
  await look("failed");
  await press("Changes");
  await sees("h2", "No changes");
  await page.goto(`${origin}/#/gone`);
  await sees("h2", "cannot be shown");
}

async function keyboard() {
  const keys = async (/** @type {string[]} */ ...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  kerf("wait", kerf("--bg", "Other work"));
  await open();
  await sees(".row", "Other work");
  await keys("?");
  await sees("dialog", "The next or the previous session");
  await look("keys");
  await keys("Escape", "n");
  await sees(".composer:has(textarea:focus)", "Start");
  await page.keyboard.type("Add a limit");
  await keys("Shift+Enter", "x", "Enter");
  await sees(".question", "by account?");
  await keys("/", "Tab", "Enter");
  await sees(".question", "gofmt");
  await keys("/", "Enter", "Tab", "Enter");
  await sees(".receipt", "limit.go");
  await keys("c");
  await sees(".files .line", "package shop");
  await keys("/", "ArrowDown", "ArrowDown", "Enter");
  await page.keyboard.type("Needed?");
  await keys("Enter");
  await sees(".line:focus", 'import "time"');
  await visible(".button", "Send 1 comment").press("Enter");
  await sees(".user", "limit.go:3");
  await sees(".answer", "now ten");
  await keys("j");
  await sees("h1", "Other work");
  await keys("/");
  await page.keyboard.type("no shortcuts in a box");
  await keys("Enter");
  await sees(".user", "no shortcuts in a box");
}

/** Puts a tunnel in front of the server, and returns a function that takes it up or down. */
async function tunnel() {
  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  let isUp = true;
  const server = createServer((near) => {
    if (!isUp) return near.destroy();
    const far = connect(Number(new URL(settings.origin).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", () => listening(undefined)).unref());
  origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  return (/** @type {boolean} */ up) => {
    isUp = up;
    for (const socket of sockets) socket.destroy();
  };
}

async function reconnect() {
  const setTunnel = await tunnel();
  const said = () => page.locator(".user, .answer:not(:empty)").allTextContents();
  await open();
  await pick("first");
  const id = page.url().split("#/")[1];
  await sees(".column > .answer", "The start of an answer."); // while its reply is still arriving
  await messageBox.fill("a draft");

  setTunnel(false);
  await sees("#banner", "Reconnecting");
  await press("Send");
  await sees(".toast.bad", "cannot be reached");
  await look("offline");
  writeFileSync("release", "");
  kerf("wait", id);
  kerf("send", id, "second");
  kerf("wait", id);
  kerf("stop", id);
  setTunnel(true);
  await sees(".answer", "Second answer.");
  await lacks("#banner", "Reconnecting");
  assert.deepEqual(await said(), ["first", "The start of an answer.", "second", "Second answer."]);

  await page.reload();
  assert.equal(await messageBox.inputValue(), "a draft");
  await page.route("**/send", (route) => route.fetch().then(() => route.abort()), { times: 1 }); // it arrives, and its answer is lost
  await press("Send");
  await sees(".answer", "Third answer.");
  await page.waitForFunction(() => document.querySelector("textarea")?.value === "");
  assert.deepEqual((await said()).slice(2), ["second", "Second answer.", "a draft", "Third answer."]);

  kerf("wait", id);
  setTunnel(false);
  kerf("undo");
  setTunnel(true);
  await lacks(".answer", "Third answer.");
  assert.equal((await said()).length, 4);
  setTunnel(false);
}

async function text() {
  await open();
  await pick("<img src=");
  await sees(".answer p", "<script>document.title='run'</script>");
  await sees(".answer", "deep");
  await visible(".call > summary", "Write file").click();
  await sees(".call .line", "onerror"); // before the next click, whose row this moves
  await visible(".call > summary", "cat *.html").click();
  await sees(".call .result", "onerror");
  assert.deepEqual(await page.locator(".answer a").evaluateAll((links) => links.map((a) => `${a.textContent} ${a.getAttribute("href")}`)), [
    "[image: a chart] http://127.0.0.1:1/b",
    "docs https://example.com/docs",
  ]);
  await press("Changes");
  await sees(".files summary", "<img src=x>.html");
  assert.equal(await page.locator("#main :is(img, script, b), #sessions :is(img, script)").count(), 0);
  assert.doesNotMatch((await page.locator("body").textContent()) ?? "", /\u202e/);
  assert.equal(await page.title(), "Kerf");
}

async function heldClick() {
  await open();
  await visible(".row", "Speed up").hover();
  await page.mouse.down();
  writeFileSync("measured", "");
  const hasMovedOn = async (/** @type {import("playwright-core").Response} */ response) =>
    response.url().endsWith("/api/sessions") && (await response.text()).includes("sleep 300");
  await page.waitForResponse(hasMovedOn);
  await page.waitForResponse(hasMovedOn); // the page has by now taken the first
  await page.mouse.up();
  await sees("h1", "Speed up");
  await sees(".row", "sleep 300");
}

async function missed() {
  await open();
  await pick("the task");
  await sees(".queued", "mind the cacheNot sent");
  await look("missed");
  await send("something else");
  await sees(".answer", "Other.");
  await lacks(".queued", "mind the cache");
}

async function oddFiles() {
  await open();
  await pick("Odd");
  await press("Changes");
  for (const scope of ["Whole worktree", "Last turn"]) {
    await press(scope);
    await sees(".scope [aria-current]", scope);
    await sees(".files .line.added", "text");
    assert.deepEqual(await page.locator(".index .target").allTextContents(), ["a.txt", "empty", "link", "picture"], scope);
    assert.doesNotMatch(await page.locator(".files").innerText(), /binary patch/);
  }
  await toList();
  await pick("Write");
  await sees(".question", "Why Kerf asks");
  await look("long-names");
  await page.goto(`${origin}/#/gone/changes`);
  await sees("h2", "cannot be shown");
}

async function comments() {
  await open();
  await pick("the task");
  await press("Changes");
  await visible(".files summary", "b.txt").click();
  await visible(".files .line", "first").click();
  await page.keyboard.type("Before.");
  await page.keyboard.press("ArrowLeft");
  writeFileSync("go", "");
  await sees(".files .line", "later");
  await page.keyboard.type(" and after");
  assert.equal(await page.getByLabel("Comment on line 1").inputValue(), "Before and after.");
  assert.equal(await visible(".files .line", "second").count(), 0, "a folded file has opened");

  const writeAnother = async (/** @type {import("playwright-core").Route} */ route) => {
    await visible(".files .line", "later").click();
    await page.keyboard.type("Meanwhile.");
    await route.continue();
  };
  await page.route("**/send", writeAnother, { times: 1 });
  await press("Send 1 comment");
  await page.waitForFunction(() => [...document.querySelectorAll("textarea")].every((box) => box.value !== "Before and after."));
  await sees(".button", "Send 1 comment");
  assert.equal(await page.getByLabel("Comment on line").inputValue(), "Meanwhile.");
}

/**
 * Reports how long a step took. That is for people to read; no time fails the test.
 * @param {string} name
 * @param {() => Promise<unknown>} step
 */
async function timed(name, step) {
  const began = performance.now();
  await step();
  console.log(`${name}: ${Math.round(performance.now() - began)} ms`);
}

async function long() {
  const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  await open();
  await sees(".row", "the long session");
  await timed("2,000 steps", async () => {
    await visible(".row", "the long session").click();
    await page.waitForFunction(() => document.querySelectorAll(".call").length === 2000);
    await painted();
  });
  assert.equal(await page.locator(".call pre").count(), 0);
  await messageBox.focus();
  await timed("a key there", () => page.keyboard.press("a").then(painted));
  await page.locator(".call summary").last().click();
  await sees(".call .result", "output of step 1999");

  await pick("the long diff");
  await timed("5,000 lines", async () => {
    await press("Changes");
    await page.waitForFunction(() => document.querySelectorAll(".files .line").length === 5000);
    await painted();
  });
  const last = page.locator(".files .line").last();
  assert.equal(await last.locator(".keyword").textContent(), "var");
  await last.click();
  await timed("a key in a comment there", () => page.keyboard.press("a").then(painted));
  await sees(".button", "Send 1 comment");
}

/** @type {Record<string, (() => Promise<void>)[]>} */
const scenarios = {
  jobs: [getIn, runATask, reviewAndApply, tendOthers],
  keyboard: [keyboard],
  reconnect: [reconnect],
  text: [text],
  heldClick: [heldClick],
  missed: [missed],
  oddFiles: [oddFiles],
  comments: [comments],
  long: [long],
};
try {
  for (const part of scenarios[settings.scenario]) await part();
  assert.deepEqual(faults, []);
  console.log("finished");
} catch (error) {
  console.log(faults, (await page.locator("body").innerText()).slice(0, 3000));
  throw error;
} finally {
  await browser.close();
}
