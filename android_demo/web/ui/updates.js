// Keep the site for use offline, and take a new version between visits or when the visitor agrees.

import { byId } from "./dom.js";

export async function watchForUpdates() {
  const { serviceWorker } = navigator;
  const note = byId("offline");
  note.textContent = "The app is not yet stored for use with no network.";
  if (!isSecureContext) return;
  serviceWorker.ready.then(
    () => (note.textContent = "The app is stored, and works with no network."),
  );

  const registration = await serviceWorker.register("offline.js");
  navigator.storage.persist();
  let running = serviceWorker.controller;
  serviceWorker.oncontrollerchange = () => {
    if (running) location.reload();
    running = serviceWorker.controller;
  };
  const take = () => registration.waiting?.postMessage("take over");
  const offerWhenInstalled = () =>
    registration.installing?.addEventListener("statechange", () => {
      byId("update").hidden = !(running && registration.waiting);
    });
  byId("take-update").onclick = take;
  registration.onupdatefound = offerWhenInstalled;
  offerWhenInstalled();
  take();
}
