// Matrix products as tiny graphs, which the export writes: LiteRT has SIMD, and JavaScript has not.

import { Graph } from "./litert.js";

/** @import { Floats } from "../arrays.js" */

/** @type {Record<string, Graph>} */
const graphs = {};

export async function loadKernels() {
  for (const name of ["products", "maxima"]) {
    graphs[name] = new Graph(await (await fetch(`${name}.tflite`)).arrayBuffer(), "wasm");
  }
}

/** The (n, m) inner products of (n, depth) and (m, depth). @param {Floats} left @param {Floats} right @param {number} depth */
export async function products(left, right, depth) {
  const inputs = [left, right].map((data) => ({ data, shape: [data.length / depth, depth] }));
  return (await graphs.products.run(inputs, () => inputs.map(({ shape }) => shape[0]))).products
    .data;
}

/**
 * Each left row's best product, and the right row that gave it if the choice is mutual, or else -1.
 * Copying and scanning the table would cost more than making it, so only its maxima leave LiteRT.
 * A pair is known by having the same maximum, so no two right rows may give equal products.
 * @param {Floats} left @param {Floats} right @param {number} depth
 */
export async function nearest(left, right, depth) {
  const inputs = [left, right].map((data) => ({ data, shape: [data.length / depth, depth] }));
  if (!left.length || !right.length) {
    const [count] = inputs[0].shape;
    return { similarity: new Float32Array(count), mutual: new Int32Array(count).fill(-1) };
  }
  const { rows, columns } = await graphs.maxima.run(inputs, (_, side) => [inputs[side].shape[0]]);
  /** @type {Map<number, number>} by the value's bits */
  const columnOf = new Map();
  new Int32Array(columns.data.buffer).forEach((bits, column) => {
    if (!columnOf.has(bits)) columnOf.set(bits, column);
  });
  const mutual = new Int32Array(rows.data.buffer).map((bits) => columnOf.get(bits) ?? -1);
  return { similarity: rows.data, mutual };
}
