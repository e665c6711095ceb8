import { hold } from "./held.js";

/** @typedef {import("@techstark/opencv-js").Mat} Mat */

/** @type {typeof import("@techstark/opencv-js")} */
export let cv;

export async function loadOpenCv() {
  importScripts("opencv.js");
  cv = await Reflect.get(globalThis, "cv");
}

/** The matrix that an OpenCV call writes. @param {(target: Mat) => void} write */
export function made(write) {
  const target = hold(new cv.Mat());
  write(target);
  return target;
}
