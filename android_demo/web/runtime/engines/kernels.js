// Matrix products as tiny graphs, which the export writes: LiteRT has SIMD, and JavaScript has not.

import { hold } from "../held.js";
import { Graph } from "./litert.js";
import { withWeights } from "./tflite.js";

/** @import { Floats } from "../arrays.js" */

const STEP = 1e-6; // a few units in the last place of a float32

/** @type {Graph} */ let productsGraph;
/** @type {ArrayBuffer} */ let maximaTemplate;

export async function loadKernels() {
  productsGraph = new Graph(await (await fetch("products.tflite")).arrayBuffer(), "wasm");
  maximaTemplate = await (await fetch("maxima.tflite")).arrayBuffer();
}

/**
 * The (n, m) inner products of (n, depth) and (m, depth).
 * @param {Floats} left @param {Floats} right @param {number} depth
 */
export async function products(left, right, depth) {
  const inputs = [left, right].map((data) => ({ data, shape: [data.length / depth, depth] }));
  const outputs = await productsGraph.run(inputs, () => inputs.map(({ shape }) => shape[0]));
  return outputs.products.data;
}

/**
 * Stored codes as a `Matcher` takes them. LiteRT quantises each row by its range: ±127 and a last
 * column of -128 pass through that exactly. Each row is a little smaller than the one before.
 * @param {Uint8Array} records @param {number} width @param {number} begin the code's first byte
 */
export function storedRows(records, width, begin) {
  const shape = [records.length / width, 8 * (width - begin) + 1];
  const data = new Float32Array(shape[0] * shape[1]);
  for (let row = 0, out = 0; row < shape[0]; row++) {
    const size = 1 - row * STEP;
    for (let i = row * width + begin; i < (row + 1) * width; i++) {
      const byte = records[i];
      for (let bit = 7; bit >= 0; bit--) data[out++] = (((byte >> bit) & 1) * 254 - 127) * size;
    }
    data[out++] = -128 * size;
  }
  return { data, shape };
}

/**
 * Finds the nearest stored code for each of a query's descriptors, in int8. Only the maxima of the
 * table of products leave LiteRT, but rows differ in size, so a value tells which row it is from.
 */
export class Matcher {
  /** @param {Floats} descriptors @param {number} count */
  constructor(descriptors, count) {
    const depth = descriptors.length / count || 0;
    const gain = 127 / descriptors.reduce((peak, value) => Math.max(peak, Math.abs(value)), 0);
    const weights = new Int8Array(count * (depth + 1));
    for (let row = 0; row < count; row++) {
      for (let d = 0; d < depth; d++) {
        weights[row * (depth + 1) + d] = Math.round(gain * descriptors[row * depth + d]);
      }
    }
    this.graph = hold(new Graph(withWeights(maximaTemplate, weights, [count, depth + 1]), "wasm"));
    this.count = count;
    this.toCosine = 1 / (127 * gain * Math.sqrt(depth));
  }

  /** `mutual` is the nearest row where that one's nearest is the descriptor, or else -1. @param {ReturnType<typeof storedRows>} stored */
  async nearest(stored) {
    if (!this.count || !stored.data.length) {
      return {
        similarity: new Float32Array(this.count),
        mutual: new Int32Array(this.count).fill(-1),
      };
    }
    const sizes = [[this.count], [stored.shape[0]]];
    const { columns, rows } = await this.graph.run([stored], (_, output) => sizes[output]);
    /** @type {Map<number, number>} */
    const rowOf = new Map();
    const [values, wanted] = [rows, columns].map(({ data }) => new Int32Array(data.buffer));
    values.forEach((bits, row) => rowOf.set(bits, row));
    return {
      similarity: columns.data.map((value) => value * this.toCosine),
      mutual: wanted.map((bits) => rowOf.get(bits) ?? -1),
    };
  }
}
