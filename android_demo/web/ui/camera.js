// The camera's frames, and what to say when there are none.

import { RATE } from "cippus/watch.js";
import { byId } from "./dom.js";

const REFUSED = [
  "The camera is not allowed",
  "Allow it in the settings of this app or browser, or use a photo. No picture leaves this device.",
];
const ABSENT = [
  "No camera to use",
  "There is none, or another app is using it. A photo works too.",
];
const INSECURE = [
  "The camera needs https",
  "This page was not opened securely. A photo works too.",
];

/** A frame whenever the reader is ready for one, until `left`. @param {AbortSignal} left */
export async function* frames(left) {
  const video = byId("video", HTMLVideoElement);
  const stream = await openCamera(left);
  if (!stream) return;
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  if (left.aborted) return stop();
  left.addEventListener("abort", stop);
  video.srcObject = stream;
  video.play().catch(() => {}); // it is interrupted if the visitor leaves at once
  while (!left.aborted) {
    const due = new Promise((resolve) => setTimeout(resolve, 1000 / RATE));
    if (!stream.active) return explain(ABSENT);
    if (video.readyState >= video.HAVE_CURRENT_DATA) yield video;
    await due;
  }
}

/** @param {AbortSignal} left */
async function openCamera(left) {
  if (!isSecureContext) return explain(INSECURE);
  const video = { facingMode: "environment", width: 1280, height: 960 };
  return navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    if (!left.aborted) explain(error.name === "NotAllowedError" ? REFUSED : ABSENT);
  });
}

/** @param {string[]} words */
function explain([title, advice]) {
  byId("no-camera-title").textContent = title;
  byId("no-camera-advice").textContent = advice;
  byId("no-camera").hidden = false;
  byId("status").textContent = "";
}
