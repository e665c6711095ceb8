// Change a TFLite file: LiteRT.js can neither resize an input nor take weights as one.

// Fields of its flatbuffer schema: of Model, SubGraph, Tensor and Buffer.
const [SUBGRAPHS, BUFFERS] = [2, 4];
const [TENSORS, INPUTS, OUTPUTS] = [0, 1, 2];
const [SHAPE, DATA] = [0, 0];
const ALIGNMENT = 16;

/** Writable views of the shapes of a graph's inputs and outputs. @param {ArrayBuffer} bytes */
export function declaredShapes(bytes) {
  const file = new Flatbuffer(bytes);
  const [inputs, outputs] = [INPUTS, OUTPUTS].map((id) =>
    [...file.integers(file.graph, id)].map((tensor) => file.shape(tensor)),
  );
  return { inputs, outputs };
}

/**
 * A copy of a graph with new contents for its first tensor, whose buffer is the first too.
 * @param {ArrayBuffer} template @param {Int8Array} weights @param {number[]} shape
 */
export function withWeights(template, weights, shape) {
  const start = (Math.ceil(template.byteLength / ALIGNMENT) + 1) * ALIGNMENT;
  const bytes = new Uint8Array(start + weights.length + ALIGNMENT); // kernels read past the end
  bytes.set(new Uint8Array(template));
  bytes.set(weights, start);
  const file = new Flatbuffer(bytes.buffer);
  const pointer = file.slot(file.element(file.follow(0), BUFFERS, 1), DATA); // buffer 0 means none
  file.view.setUint32(pointer, start - 4 - pointer, true);
  file.view.setUint32(start - 4, weights.length, true);
  file.shape(0).set(shape);
  return bytes.buffer;
}

class Flatbuffer {
  /** @param {ArrayBuffer} bytes */
  constructor(bytes) {
    this.view = new DataView(bytes);
    this.graph = this.element(this.follow(0), SUBGRAPHS, 0);
  }

  /** @param {number} at */
  follow(at) {
    return at + this.view.getUint32(at, true);
  }

  /** Where a table's field lies. @param {number} table @param {number} id */
  slot(table, id) {
    return table + this.view.getUint16(table - this.view.getInt32(table, true) + 4 + 2 * id, true);
  }

  /** One of a field's tables. @param {number} table @param {number} id @param {number} index */
  element(table, id, index) {
    return this.follow(this.follow(this.slot(table, id)) + 4 + 4 * index);
  }

  /** @param {number} table @param {number} id */
  integers(table, id) {
    const at = this.follow(this.slot(table, id));
    return new Int32Array(this.view.buffer, at + 4, this.view.getUint32(at, true));
  }

  /** @param {number} tensor */
  shape(tensor) {
    return this.integers(this.element(this.graph, TENSORS, tensor), SHAPE);
  }
}
