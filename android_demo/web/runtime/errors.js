// Errors cross from the worker to the page by their names.

export class PhotoError extends Error {
  name = "PhotoError";
}

export class PackError extends Error {
  name = "PackError";
}

/** The pack is sound, but made for another method or a newer program. */
export class UnsupportedPack extends Error {
  name = "UnsupportedPack";
}

/** The first line of what went wrong. @param {unknown} error */
export const cause = (error) =>
  String(error instanceof Error ? error.message : error).split("\n")[0];
