// What must outlast a reload. It is kept for this tab alone, so a later server on the same port finds nothing.

/**
 * @template T
 * @param {string} name
 * @param {T} otherwise
 * @returns {T}
 */
export function recall(name, otherwise) {
  return JSON.parse(sessionStorage.getItem(name) ?? "null") ?? otherwise;
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function keep(name, value) {
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(name); // it is too large, and an older value must not come back in its place
  }
}

/** Returns a key for one order. crypto.randomUUID would not work through a tunnel without HTTPS. */
export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
