// Scan the pack's codes, and choose the photos worth verifying.

import { PHOTOS_PER_ITEM } from "cippus/search.js";
import { best, bitCount } from "./arrays.js";

/** The cosine of sign vectors. @param {ArrayBuffer} codes @param {Uint8Array} code */
export function codeSimilarity(codes, code) {
  const [rows, words] = [new Int32Array(codes), new Int32Array(code.buffer)];
  return new Float64Array(rows.length / words.length).map((_, row) => {
    let distance = 0;
    for (let i = 0, at = row * words.length; i < words.length; i++) {
      distance += bitCount(rows[at + i] ^ words[i]);
    }
    return 1 - distance / (4 * code.length);
  });
}

/** @param {ArrayBuffer} bytes @param {Float32Array} vector */
export function byteProducts(bytes, vector) {
  const rows = new Int8Array(bytes);
  return new Float64Array(rows.length / vector.length).map((_, row) => {
    let total = 0;
    for (let i = 0, at = row * vector.length; i < vector.length; i++) {
      total += rows[at + i] * vector[i];
    }
    return total;
  });
}

/** @param {Float64Array} scores @param {Uint32Array} itemOf @param {number} count */
export function shortlist(scores, itemOf, count) {
  const allowed = Math.min(PHOTOS_PER_ITEM, count >> 1 || 1);
  /** @type {Record<number, number>} */
  const taken = {};
  return best(scores, 50 * count)
    .filter((photo) => (taken[itemOf[photo]] = (taken[itemOf[photo]] ?? 0) + 1) <= allowed)
    .slice(0, count);
}
