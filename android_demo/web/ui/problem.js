// The screen for what stops recognition.

import { cause } from "../runtime/errors.js";
import { byId, show } from "./dom.js";

/** @type {Record<string, string[]>} by the error's name */
const WORDS = {
  PackError: ["This pack is damaged", "Get a fresh copy, or ask the collection's staff."],
  UnsupportedPack: ["This app cannot run this pack", "Ask the collection's staff for another."],
  other: ["The app could not start", "The first visit needs a network, and a recent browser."],
};

/** @param {unknown} error @param {string} label of the way out @param {() => void} action */
export function showProblem(error, label, action) {
  const [heading, advice] = WORDS[error instanceof Error ? error.name : ""] ?? WORDS.other;
  byId("problem-title").textContent = heading;
  byId("problem-cause").textContent = cause(error);
  byId("problem-advice").textContent = advice;
  byId("problem-back").textContent = label;
  byId("problem-back").onclick = action;
  show("problem");
}
