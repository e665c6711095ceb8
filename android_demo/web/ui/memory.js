// What the app remembers between visits. Where the browser forbids storage, it lasts for one.

import { SCOPE } from "../store.js";

/** @type {Map<string, unknown>} */
const visit = new Map();

/** @template T @param {string} key @param {T} otherwise @returns {T} */
export function recall(key, otherwise) {
  if (visit.has(key)) return /** @type {T} */ (visit.get(key));
  try {
    return JSON.parse(localStorage.getItem(`${SCOPE} ${key}`) ?? "null") ?? otherwise;
  } catch {
    return otherwise;
  }
}

/** @param {string} key @param {unknown} value */
export function remember(key, value) {
  try {
    localStorage.setItem(`${SCOPE} ${key}`, JSON.stringify(value));
  } catch {
    visit.set(key, value);
  }
}
