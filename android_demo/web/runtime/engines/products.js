// Matrix products, as a graph of one operation: LiteRT's kernels use SIMD, which JavaScript lacks.

import { Graph } from "./litert.js";

/** @import { Floats } from "../arrays.js" */

/** @type {Graph} */
let graph;

export async function loadProducts() {
  graph = new Graph(await (await fetch("products.tflite")).arrayBuffer(), "wasm");
}

/**
 * The (n, m) inner products of (n, depth) and (m, depth).
 * @param {Floats} left @param {Floats} right @param {number} depth
 */
export async function products(left, right, depth) {
  const inputs = [left, right].map((data) => ({ data, shape: [data.length / depth, depth] }));
  const outputs = await graph.run(inputs, [left.length / depth, right.length / depth]);
  return outputs.products.data;
}
