// The page's elements. Text only ever enters as text nodes, so a catalogue cannot add markup.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  /** @type {unknown} */
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string | false | null | undefined)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) made.append(child);
  return made;
}

/** Show one screen, and take a screen reader to its heading. @param {string} name */
export function show(name, tab = name) {
  const screen = byId(name);
  const arriving = screen.hidden;
  for (const other of document.querySelectorAll("section")) other.hidden = other !== screen;
  byId("nav").hidden = name === "loading" || name === "problem";
  for (const link of byId("nav").querySelectorAll("a")) {
    if (link.hash === `#${tab}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  if (arriving) screen.querySelector("h1")?.focus({ preventScroll: true });
}

/** Wire a hidden file input to its buttons. @param {string} id @param {(file: File) => void} take */
export function onPicked(id, take) {
  const input = byId(id, HTMLInputElement);
  for (const button of document.querySelectorAll(`[data-picks=${id}]`)) {
    button.addEventListener("click", () => input.click());
  }
  input.onchange = () => {
    const file = input.files?.[0];
    input.value = ""; // so that the same file can be picked again
    if (file) take(file);
  };
}

/** @param {HTMLImageElement} image @param {Blob} file */
export function showFile(image, file) {
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(file);
  return image;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
