// OpenCV's and LiteRT's objects live outside JavaScript's heap, and must be freed.

/** @type {{delete(): void}[]} */
const held = [];

/** Keep an object until the query ends. @template {{delete(): void}} T @param {T} object */
export function hold(object) {
  held.push(object);
  return object;
}

export function release() {
  for (const object of held.splice(0)) object.delete();
}
