// The benchmark screen.

import { survey } from "../bench/survey.js";
import { cause } from "../runtime/errors.js";
import { byId, element, show } from "./dom.js";

/** @import { Configuration, Row } from "../bench/report.js" */

const FILE_NAME = "bench_device.json";

/** @param {import("./collection.js").Collection} collection @param {AbortSignal} left */
export function benchScreen(collection, left) {
  const [run, save, status] = [byId("bench-run"), byId("bench-save"), byId("bench-status")];
  const say = (/** @type {string} */ text) => void (status.textContent = text);
  run.onclick = async () => {
    const photos = [...(byId("bench-photos", HTMLInputElement).files ?? [])];
    const sustain = Number(byId("bench-sustain", HTMLSelectElement).value);
    if (!photos.length && !collection.pack.manifest.thumbnails) {
      return say("This pack has no thumbnails to make photos from. Choose some photos.");
    }
    run.hidden = save.hidden = true;
    const awake = navigator.wakeLock?.request().catch(() => null);
    try {
      const report = await survey(collection, { photos, sustain, signal: left }, (rows, next) => {
        list(rows);
        say(`Measuring ${label(next)}…`);
      });
      const { recommended, sustained } = report;
      const heat = sustained?.slowdown
        ? ` By the end it took ${sustained.slowdown.toFixed(2)} times as long.`
        : "";
      list(report.rows);
      say(recommended ? `Fastest: ${label(recommended)}.${heat}` : "Nothing could be measured.");
      save.onclick = () => saveReport(JSON.stringify(report, null, 2));
      save.hidden = false;
    } catch (error) {
      say(left.aborted ? "The benchmark was stopped." : cause(error));
    }
    run.hidden = false;
    (await awake)?.release();
  };
  show("bench", "more");
}

/** @param {Configuration} configuration */
const label = ({ engine, precision }) => `${engine === "web:wasm" ? "CPU" : "GPU"}, ${precision}`;

/** @param {Row[]} rows */
function list(rows) {
  const max = Math.max(...rows.map((row) => row.timings?.total_ms.mean ?? 0));
  const items = rows.map(({ configuration, status, reason, timings, agreement, software }) => {
    const details = timings && [
      `9 in 10 within ${timings.total_ms.p90.toFixed(0)} ms.`,
      agreement && `${Math.round(100 * agreement.answers)}% the same answers.`,
      software && "A software GPU: its time means nothing.",
    ];
    return element(
      "li",
      {},
      element("strong", {}, label(configuration)),
      element("strong", {}, timings ? `${timings.total_ms.mean.toFixed(0)} ms` : status),
      timings && element("progress", { max, value: timings.total_ms.mean, ariaHidden: "true" }),
      element("p", { className: "quiet" }, details ? details.filter(Boolean).join(" ") : reason),
    );
  });
  byId("bench-rows").replaceChildren(...items);
}

/** @param {string} json */
function saveReport(json) {
  if (typeof shell !== "undefined") return shell.save(FILE_NAME, json);
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  element("a", { href, download: FILE_NAME }).click();
}
