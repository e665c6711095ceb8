// An item in full, and as a card in a list.

import { element, showFile } from "./dom.js";

/** @import { Collection, Entry, Field } from "./collection.js" */

const [FIRST, LAST] = [
  ["transcription", "translation", "date", "place"],
  ["credit", "licence"],
];
const UNLISTED = ["title", "latitude", "longitude"];

/** @param {Collection} collection @param {Entry} entry @param {"h1" | "h2"} heading */
export async function record(collection, entry, heading, label = "") {
  const { fields, title } = entry;
  const { credit } = await collection.pack.info(entry.photo);
  const general = fields.get("credit")?.text ?? "";
  if (!general.includes(credit))
    fields.set("credit", { text: `${general}\n${credit}`.trim(), lang: "" });
  const others = [...fields.keys()].filter(
    (name) => ![...FIRST, ...LAST, ...UNLISTED].includes(name),
  );
  const rows = [...FIRST, ...others, ...LAST].flatMap((name) => {
    const field = fields.get(name);
    const className = others.includes(name) ? "" : name;
    return field ? [element("dt", {}, name), written("dd", field, { className })] : [];
  });
  const names = element(
    "div",
    {},
    label && element("p", { className: "label" }, label),
    written(heading, title, { className: "title", tabIndex: -1 }),
    title.text !== entry.item && element("p", { className: "quiet" }, entry.item),
  );
  const header = element("header", {}, picture(entry, "The collection's photo"), names);
  return element("article", {}, header, rows.length > 0 && element("dl", {}, ...rows));
}

/** @param {Entry} entry @param {"" | "Found" | "Look-alike"} badge */
export function card(entry, badge) {
  const address = new URLSearchParams({ id: entry.item });
  if (badge === "Look-alike") address.set("alike", "");
  const marked = badge && element("span", { className: "badge" }, badge);
  const link = element(
    "a",
    { href: `#item?${address}` },
    picture(entry, ""),
    marked,
    written("strong", entry.title),
  );
  return element("li", {}, link);
}

/** @param {Entry} entry @param {string} alt */
const picture = ({ thumbnail }, alt) =>
  thumbnail.size
    ? showFile(element("img", { alt }), thumbnail)
    : element("img", { alt: "", src: "icon-192.png" });

/** @param {"h1" | "h2" | "dd" | "strong"} tag @param {Field} field @param {Partial<HTMLElement>} [properties] */
const written = (tag, { text, lang }, properties) =>
  element(tag, { dir: "auto", ...(lang && { lang }), ...properties }, text);
