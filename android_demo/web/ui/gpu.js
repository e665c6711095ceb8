// A failing GPU driver can leave LiteRT hung, so the GPU first proves itself in a spare worker.

import { connect } from "../connect.js";
import { cause } from "../runtime/errors.js";
import { recall, remember } from "./memory.js";

const TRIAL_SECONDS = 60;

/** Why not to use the GPU: empty if it has passed, undefined if this browser is untried. */
export const objection = () =>
  recall("gpu", /** @type {Record<string, string>} */ ({}))[navigator.userAgent];

/** The outcome counts from the next start. @param {Blob} file */
export async function tryGpuOnce(file) {
  if (objection() !== undefined) return;
  const note = (/** @type {string} */ reason) => remember("gpu", { [navigator.userAgent]: reason });
  note("the GPU has not passed its trial"); // this stays if the trial brings the page down
  if (!(await navigator.gpu?.requestAdapter())) return note("the browser offers no WebGPU");
  const { worker, service, failed } = connect();
  const timer = setTimeout(() => worker.terminate(), 1000 * TRIAL_SECONDS);
  const trial = service.open(file, true).then(() => service.engine());
  note(await Promise.race([trial, failed]).then(({ fallback }) => fallback, cause));
  clearTimeout(timer);
  worker.terminate();
}
