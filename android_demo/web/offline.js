// The service worker. A version takes over only once all its files and its pack are here and sound.

import { keptPack, openCache, prune } from "./store.js";

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const names = Object.keys(SITE.digests);

/** Files are kept by their contents, so an update fetches only those that changed. @param {string} name */
const key = (name) => `${name}?${encodeURIComponent(SITE.digests[name])}`;

async function install() {
  const cache = await openCache();
  for (const name of names) {
    if (await cache.match(key(name))) continue;
    const integrity = `sha256-${SITE.digests[name]}`;
    const response = await fetch(name, { cache: "no-cache", integrity });
    // A copy, because browsers refuse a redirected response, and some hosts redirect index.html.
    await cache.put(key(name), new Response(response.body, response));
  }
  await keptPack(SITE.pack);
}

worker.addEventListener("install", (event) => event.waitUntil(install()));

worker.addEventListener("activate", (event) =>
  event.waitUntil(prune(SITE.pack, names.map(key)).then(() => worker.clients.claim())),
);

worker.addEventListener("message", () => worker.skipWaiting());

worker.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const name = (origin + pathname).replace(worker.registration.scope, "") || "index.html";
  if (!names.includes(name)) return;
  const kept = openCache().then((cache) => cache.match(key(name)));
  event.respondWith(kept.then((response) => response ?? fetch(event.request)));
});
