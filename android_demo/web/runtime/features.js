// Local features, CNN cells and ORB corners alike: as a query has them, and as a pack stores them.

import { CELL_BYTES, CORNER_BYTES, CORNER_CODE_BYTES } from "cippus/features.js";
import { fromCode, sum } from "./arrays.js";
import { Complex, ONE } from "./complex.js";
import { ORB_BYTES } from "./keypoints.js";

/** @import { Floats } from "./arrays.js" */
/** @import { Detected } from "./keypoints.js" */
/** @typedef {{point: Complex, turn: Complex, tolerance: number}} Place */
/** @typedef {{descriptors: Floats, places: Place[]}} Features one unit row for each place */

const TIE_BREAK = 4e-6; // above the rounding of a float32 product

/** @param {Features[]} parts @returns {Features} */
export function joined(parts) {
  const descriptors = new Float32Array(sum(parts.map((part) => part.descriptors.length)));
  let filled = 0;
  for (const part of parts) {
    descriptors.set(part.descriptors, filled);
    filled += part.descriptors.length;
  }
  return { descriptors, places: parts.flatMap((part) => part.places) };
}

/** @param {Features} features @param {number[]} chosen @returns {Features} */
export function take({ descriptors, places }, chosen) {
  const depth = descriptors.length / places.length;
  return joined(
    chosen.map((i) => ({
      descriptors: descriptors.subarray(i * depth, (i + 1) * depth),
      places: [places[i]],
    })),
  );
}

/** @param {Detected} found @param {number} tolerance @returns {Features} */
export const cornerFeatures = (found, tolerance) => ({
  descriptors: fromCode(found.descriptors, ORB_BYTES, 0, CORNER_CODE_BYTES),
  places: found.keypoints.map(({ point, turn }) => ({ point, turn, tolerance })),
});

/**
 * A record is x and y, a byte each across the photo; for a corner, a byte of angle; and a code.
 * @param {Uint8Array} records @param {"cells" | "corners"} kind @param {Complex} far
 */
export function fromRecords(records, kind, far) {
  const hasAngle = kind === "corners";
  const width = hasAngle ? CORNER_BYTES : CELL_BYTES;
  const place = (/** @type {number} */ index) => {
    const at = index * width;
    const [x, y] = [(records[at] + 0.5) / 256, (records[at + 1] + 0.5) / 256];
    const turn = hasAngle ? Complex.turn((2 * Math.PI * records[at + 2]) / 256) : ONE;
    return { point: new Complex(x * far.x, y * far.y), turn };
  };
  const begin = hasAngle ? 3 : 2;
  const [descriptors, depth] = [fromCode(records, width, begin, width), 8 * (width - begin)];
  // A query's corners are signs too, so products would tie, which `nearest` cannot have.
  if (hasAngle) {
    for (let i = 0; i < descriptors.length; i++)
      descriptors[i] *= 1 - Math.floor(i / depth) * TIE_BREAK;
  }
  return { descriptors, depth, place, far };
}
