// Time spent in each stage of one query.

import { STAGES } from "cippus/stopwatch.js";

export class Stopwatch {
  milliseconds = Object.fromEntries(STAGES.map((stage) => [stage, 0]));

  /** @template T @param {string} stage @param {() => T | Promise<T>} work */
  async time(stage, work) {
    const start = performance.now();
    const result = await work();
    this.milliseconds[stage] += performance.now() - start;
    return result;
  }
}
