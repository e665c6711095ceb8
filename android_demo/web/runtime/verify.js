// Match a query's local features with each candidate's, and measure what agrees in geometry.

import { LONE_RIVAL, MIN_INLIERS, MIN_WEIGHT, RIVAL_RANK } from "cippus/verify.js";
import { argmax, max, sum } from "./arrays.js";
import { nearest } from "./engines/kernels.js";
import { fromRecords } from "./features.js";
import { fitPose } from "./geometry.js";
import { extent } from "./views.js";

/** @import { Features } from "./features.js" */
/** @import { Match } from "./geometry.js" */
/** @typedef {Awaited<ReturnType<Verifier["fitEach"]>>[number]} Fit of one look to one photo */

/** Verifies one query, and keeps the gallery features that it has unpacked. */
export class Verifier {
  /** @type {Map<number, ReturnType<typeof fromRecords>>} */
  #galleries = new Map();

  /**
   * @param {import("./pack.js").Pack} pack @param {"cells" | "corners"} kind
   * @param {number} floor similarity that says nothing, however poor the rivals
   * @param {number} worth a factor on support
   */
  constructor(pack, kind, floor, worth = 1) {
    this.pack = pack;
    this.kind = kind;
    this.floor = floor;
    this.worth = worth;
  }

  /** @param {Features} look @param {number[]} photos of which repeats are dropped */
  fit(look, photos) {
    const distinct = [...new Set(photos)];
    return this.fitEach(
      distinct.map(() => look),
      distinct,
    );
  }

  /** Each photo has its own look. They differ only in descriptors and turns. @param {Features[]} looks @param {number[]} photos */
  async fitEach(looks, photos) {
    const galleries = await Promise.all(photos.map((photo) => this.#gallery(photo)));
    const found = [];
    for (const [row, { descriptors, depth }] of galleries.entries()) {
      found.push(await nearest(looks[row].descriptors, descriptors, depth));
    }
    const rivals = this.#rivalSimilarity(
      found.map(({ similarity }) => similarity),
      photos,
    );
    return found.map(({ similarity: similarities, mutual }, row) => {
      /** @type {Match[]} */
      const matches = [];
      looks[row].places.forEach(({ point: query, turn, tolerance }, i) => {
        const similarity = similarities[i];
        if (mutual[i] < 0 || similarity <= this.floor) return;
        const partner = galleries[row].place(mutual[i]);
        const weight = Math.max(similarity - rivals[i], 0) + MIN_WEIGHT;
        const [gallery, implied] = [partner.point, turn.times(partner.turn.conj)];
        matches.push({ query, gallery, turn: implied, tolerance, similarity, weight });
      });
      const { pose, inliers } = fitPose(matches);
      const [weight, agreeing] = [matches, inliers].map((some) => sum(some.map((m) => m.weight)));
      const [support, placed] = [this.worth * agreeing, inliers.length >= MIN_INLIERS];
      return {
        photo: photos[row],
        far: galleries[row].far,
        pose,
        placed,
        inliers,
        weight,
        support,
      };
    });
  }

  /** @param {number} photo */
  async #gallery(photo) {
    let gallery = this.#galleries.get(photo);
    if (!gallery) {
      const [info, [records]] = await Promise.all([
        this.pack.info(photo),
        this.pack.records(`photos/${this.kind}`, photo),
      ]);
      gallery = fromRecords(records, this.kind, extent(info.width, info.height));
      this.#galleries.set(photo, gallery);
    }
    return gallery;
  }

  /**
   * How well each feature matches anyway. Frames, scale bars and captions match everything.
   * @param {Float32Array[]} rows @param {number[]} photos
   */
  #rivalSimilarity(rows, photos) {
    const items = photos.map((photo) => this.pack.itemOf[photo]);
    if (new Set(items).size < RIVAL_RANK) return rows[0].map(() => this.floor + LONE_RIVAL);
    const groups = items.map((item) => items.indexOf(item));
    const byItem = new Float32Array(rows.length);
    return rows[0].map((_, i) => {
      byItem.fill(this.floor);
      for (let row = 0; row < rows.length; row++) {
        byItem[groups[row]] = Math.max(byItem[groups[row]], rows[row][i]);
      }
      for (let rank = 1; rank < RIVAL_RANK; rank++) byItem[argmax(byItem)] = this.floor;
      return max(byItem);
    });
  }
}
