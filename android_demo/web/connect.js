import { wrap } from "comlink";

/** A new worker. Race calls with `failed`, since one that cannot start never answers. */
export function connect() {
  const worker = new Worker("worker.js");
  /** @type {import("comlink").Remote<import("./worker.js").Service>} */
  const service = wrap(worker);
  /** @type {Promise<never>} */
  const failed = new Promise((_, reject) => {
    worker.onerror = (event) => reject(new Error(event.message ?? "worker.js did not load"));
  });
  return { worker, service, failed };
}
