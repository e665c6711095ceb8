// An inverted file of visual words: the aggregated selective match kernel of Tolias et al. 2013.

import {
  COUNT_POWER,
  KERNEL_POWER,
  MAX_DISTANCE,
  PHOTO_BITS,
  QUERY_WORDS_PER_CELL,
  SIGN_BITS,
} from "cippus/words.js";
import { bitCount, sum, times, toCode } from "./arrays.js";
import { products } from "./engines/kernels.js";

/** @import { Floats } from "./arrays.js" */
/** @import { Pack } from "./pack.js" */

const PHOTO_MASK = (1 << PHOTO_BITS) - 1;
const KERNEL = times(
  MAX_DISTANCE + 1,
  (distance) => (1 - (2 * distance) / SIGN_BITS) ** KERNEL_POWER,
);

export class InvertedFile {
  /** @param {ArrayBuffer[]} arrays */
  constructor(arrays) {
    const [centroids, postings, starts, counts] = arrays;
    this.centroids = /** @type {Floats} */ (new Float32Array(centroids));
    this.postings = new Int32Array(postings); // in halves: the low one ends in the photo's index
    this.starts = new Uint32Array(starts);
    this.scales = Float32Array.from(new Uint16Array(counts), (n) => Math.max(n, 1) ** -COUNT_POWER);
    this.depth = this.centroids.length / (this.starts.length - 1);
    this.offsets = Float32Array.from(
      times(this.starts.length - 1, (word) => sum(this.#centroid(word).map((v) => v * v)) / 2),
    );
  }

  /** @param {Pack} pack */
  static async of(pack) {
    const names = ["model/words.centroids", "words/postings", "words/starts", "words/counts"];
    return new InvertedFile(await Promise.all(names.map((name) => pack.read(name))));
  }

  /** The similarity of a query's cells to each photo. @param {Floats} cells */
  async scores(cells) {
    const { postings, starts, scales } = this;
    const words = await this.#aggregate(cells);
    const sums = new Float64Array(scales.length);
    for (const [word, residual] of words) {
      const signs = new DataView(toCode(residual).buffer);
      const [high, low] = [signs.getInt32(0), signs.getInt32(4)];
      for (let at = 2 * starts[word], end = 2 * starts[word + 1]; at < end; at += 2) {
        const distance =
          bitCount(postings[at + 1] ^ high) + bitCount((postings[at] ^ low) >>> PHOTO_BITS);
        if (distance <= MAX_DISTANCE) sums[postings[at] & PHOTO_MASK] += KERNEL[distance];
      }
    }
    return sums.map((total, photo) => (total * scales[photo]) / Math.sqrt(words.size));
  }

  /** Each word that the cells use, with the sum of their residuals. @param {Floats} cells */
  async #aggregate(cells) {
    const { depth, offsets } = this;
    const table = await products(cells, this.centroids, depth);
    /** @type {Map<number, Floats>} */
    const residuals = new Map();
    for (let cell = 0; cell < cells.length / depth; cell++) {
      for (const word of nearestWords(table, cell * offsets.length, offsets)) {
        const [residual, centroid] = [
          residuals.get(word) ?? new Float32Array(depth),
          this.#centroid(word),
        ];
        for (let d = 0; d < depth; d++) residual[d] += cells[cell * depth + d] - centroid[d];
        residuals.set(word, residual);
      }
    }
    return residuals;
  }

  /** @param {number} word */
  #centroid(word) {
    return this.centroids.subarray(word * this.depth, (word + 1) * this.depth);
  }
}

/** In one pass over a row of products. @param {Floats} table @param {number} start @param {Floats} offsets */
function nearestWords(table, start, offsets) {
  const words = new Int32Array(QUERY_WORDS_PER_CELL);
  const closest = new Float32Array(QUERY_WORDS_PER_CELL).fill(-Infinity);
  for (let word = 0, least = -Infinity; word < offsets.length; word++) {
    const closeness = table[start + word] - offsets[word];
    if (closeness <= least) continue;
    let rank = words.length - 1;
    for (; rank > 0 && closeness > closest[rank - 1]; rank--) {
      words[rank] = words[rank - 1];
      closest[rank] = closest[rank - 1];
    }
    words[rank] = word;
    closest[rank] = closeness;
    least = closest[words.length - 1];
  }
  return words;
}
