// What the export writes into the scripts.

/** The file names of the reference images. */
declare const REFERENCES: string[];

/** For offline.js: the pack's file name, and the SHA-256 of every other file, in base64. */
declare const SITE: { pack: string; digests: Record<string, string> };

/** Present only inside the APK. */
declare const shell: { save(name: string, json: string): void } | undefined;
