// Run a TFLite graph on inputs of any size, on wasm or WebGPU.

import { loadAndCompile, Tensor } from "@litertjs/core";

/** @import { CompiledModel } from "@litertjs/core" */
/** @typedef {{data: Float32Array<ArrayBuffer>, shape: number[]}} Shaped */
/** @typedef {"wasm" | "webgpu"} Accelerator */

const SIZES_KEPT = 16;

export class Graph {
  /** @type {Map<string, CompiledModel>} the most recently used last */
  #compiled = new Map();

  /** @param {ArrayBuffer} bytes @param {Accelerator} accelerator */
  constructor(bytes, accelerator) {
    this.bytes = bytes;
    this.accelerator = accelerator;
  }

  /**
   * @param {Shaped[]} inputs
   * @param {number[]} leading the first dimensions of the output whose size depends on theirs
   * @returns {Promise<Record<string, Shaped>>}
   */
  async run(inputs, leading) {
    const model = await this.#sized(
      inputs.map((input) => input.shape),
      leading,
    );
    const tensors = inputs.map(({ data, shape }) => new Tensor(data, shape));
    try {
      const results = await model.run(tensors);
      tensors.push(...results);
      /** @type {Record<string, Shaped>} */
      const outputs = {};
      for (const { name, index, shape } of model.getOutputDetails()) {
        const data = /** @type {Shaped["data"]} */ (await results[index].data());
        outputs[name] = { data, shape: [...shape] };
      }
      return outputs;
    } finally {
      for (const tensor of tensors) tensor.delete();
    }
  }

  close() {
    for (const model of this.#compiled.values()) model.delete();
    this.#compiled.clear();
  }

  /**
   * LiteRT.js cannot resize an input, so each size is written into the graph and compiled.
   * @param {number[][]} shapes @param {number[]} leading
   */
  async #sized(shapes, leading) {
    const key = shapes.join(" ");
    let model = this.#compiled.get(key);
    if (!model) {
      const { inputs, outputs } = declaredShapes(this.bytes);
      inputs.forEach((declared, index) => declared.set(shapes[index]));
      outputs.find((declared) => declared.length >= leading.length)?.set(leading);
      model = await loadAndCompile(new Uint8Array(this.bytes), { accelerator: this.accelerator });
      if (model.options.accelerator !== this.accelerator) {
        model.delete();
        throw new Error("the GPU does not take the whole graph");
      }
    }
    this.#compiled.delete(key);
    this.#compiled.set(key, model);
    if (this.#compiled.size > SIZES_KEPT) {
      const [[oldest, unused]] = this.#compiled;
      this.#compiled.delete(oldest);
      unused.delete();
    }
    return model;
  }
}

/** Writable views of the shapes in a TFLite flatbuffer. @param {ArrayBuffer} bytes */
function declaredShapes(bytes) {
  const [SUBGRAPHS, TENSORS, INPUTS, OUTPUTS, SHAPE] = [2, 0, 1, 2, 0]; // fields of its schema
  const view = new DataView(bytes);
  const follow = (/** @type {number} */ at) => at + view.getUint32(at, true);
  const integers = (/** @type {number} */ at) =>
    new Int32Array(bytes, at + 4, view.getUint32(at, true));
  /** @type {(vector: number, index: number) => number} */
  const element = (vector, index) => follow(vector + 4 + 4 * index);
  /** @type {(table: number, id: number) => number} */
  const field = (table, id) =>
    follow(table + view.getUint16(table - view.getInt32(table, true) + 4 + 2 * id, true));

  const graph = element(field(follow(0), SUBGRAPHS), 0);
  const [inputs, outputs] = [INPUTS, OUTPUTS].map((id) =>
    [...integers(field(graph, id))].map((i) =>
      integers(field(element(field(graph, TENSORS), i), SHAPE)),
    ),
  );
  return { inputs, outputs };
}
