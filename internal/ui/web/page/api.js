// Talking to the server.

import { keep, newKey, recall } from "./storage.js";

/** The server sends an update at least every ten seconds. */
const silence = 25_000;

/** A Refusal is the server's own no, as against a failure to reach it. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error: string, conflict?: boolean}} body
   */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.conflict = body.conflict;
  }
}

/** Moves the token from the address, where a screenshot or the history would show it, into the tab. */
export function takeToken() {
  const token = location.hash.match(/^#token=(\w+)/)?.[1];
  if (!token) return;
  keep("token", token);
  history.replaceState(null, "", recall("route", "#/"));
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const headers = { Authorization: `Bearer ${recall("token", "")}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => undefined);
  if (response?.ok) return response;
  if (response?.headers.get("Content-Type") === "application/json") throw new Refusal(response.status, await response.json());
  throw new Error("Kerf cannot be reached. Check that kerf web and any tunnel are running, and try again.");
}

/**
 * @template T
 * @param {string} path
 * @param {number} [patience] in milliseconds
 * @returns {Promise<T>}
 */
export async function get(path, patience = 120_000) {
  return (await request(path, { signal: AbortSignal.timeout(patience) })).json();
}

/**
 * Posts an order, and tries twice more if no answer comes. Its key keeps the server from carrying it out twice.
 * @param {string} path
 * @param {Order} [order]
 * @returns {Promise<ActionReport>}
 */
export async function post(path, order) {
  const body = JSON.stringify({ key: newKey(), ...order });
  for (let attempt = 1; ; attempt++) {
    try {
      return await (await request(path, { method: "POST", body })).json();
    } catch (error) {
      if (error instanceof Refusal || attempt === 3) throw error;
      await sleep(500 * attempt);
    }
  }
}

/**
 * Passes on a session's updates until ended aborts, and connects again whenever it must.
 * A tab that is hidden holds no connection, since a browser allows only six.
 * @param {string} id
 * @param {AbortSignal} ended
 * @param {(update: Update) => void} take
 * @param {(refusal: Refusal) => void} refused
 */
export async function follow(id, ended, take, refused) {
  let cursor = "";
  while (!ended.aborted) {
    const stop = new AbortController();
    const signal = AbortSignal.any([ended, stop.signal]);
    document.addEventListener("visibilitychange", () => stop.abort(), { signal });
    let watchdog = setTimeout(() => stop.abort(), silence);
    try {
      if (document.hidden && cursor) continue;
      for await (const line of lines(await request(`sessions/${id}/events?cursor=${cursor}`, { signal }))) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => stop.abort(), silence);
        const update = /** @type {Update} */ (JSON.parse(line));
        cursor = update.cursor;
        take(update);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) continue; // the list's banner tells of it
      cursor = ""; // the refusal takes the place of what was shown
      refused(error);
    } finally {
      clearTimeout(watchdog);
      stop.abort();
      await sleep(500);
    }
  }
}

/**
 * Yields each whole line of a response.
 * @param {Response} response
 */
async function* lines(response) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let begun = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const parts = read.value.split("\n");
    parts[0] = begun + parts[0];
    begun = parts.pop() ?? "";
    yield* parts;
  }
}
