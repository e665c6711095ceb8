// Match a query's local features with each candidate's, and measure what agrees in geometry.

import { MIN_INLIERS, MIN_WEIGHT, RIVAL_RANK } from "cippus/verify.js";
import { argmax, max, sum } from "./arrays.js";
import { Matcher } from "./engines/kernels.js";
import { fromRecords } from "./features.js";
import { fitPose } from "./geometry.js";
import { extent } from "./views.js";

/** @import { Complex } from "./complex.js" */
/** @import { Features, Place } from "./features.js" */
/** @import { Affine, Match } from "./geometry.js" */
/** @import { Pack } from "./pack.js" */
/** @typedef {Awaited<ReturnType<Matcher["nearest"]>>} Nearest */
/** @typedef {ReturnType<typeof fromRecords> & {nearest: Map<Features, Nearest>}} Gallery */
/**
 * @typedef {object} Fit of one candidate
 * @property {Affine} pose
 * @property {boolean} placed whether enough matches bear the pose out
 * @property {Match[]} matches
 * @property {Match[]} inliers
 * @property {number} support
 * @property {number} inView query features that the pose puts on the gallery photo
 * @property {number} features of the query
 * @property {Complex} far the gallery photo's corner
 */

/** Verifies one query, and remembers its matches from round to round. */
export class Verifier {
  /** @type {Map<number, Gallery>} */
  #gallery = new Map();
  /** @type {Map<Features, Matcher>} */
  #matchers = new Map();

  /**
   * @param {Pack} pack @param {"cells" | "corners"} kind
   * @param {number} floor similarity that says nothing, however poor the rivals
   */
  constructor(pack, kind, floor) {
    this.pack = pack;
    this.kind = kind;
    this.floor = floor;
  }

  /** @param {Features[]} looks @param {number[]} photos @returns {Promise<Fit[]>} */
  async fit(looks, photos) {
    const galleries = await Promise.all(photos.map((photo) => this.#read(photo)));
    const matches = galleries.map(() => /** @type {Match[]} */ ([]));
    for (const look of looks) {
      const found = [];
      for (const gallery of galleries) found.push(await this.#match(look, gallery));
      const rivals = this.#rivalSimilarity(found, photos);
      for (const [row, nearest] of found.entries()) {
        look.places.forEach(({ point: query, turn, tolerance }, i) => {
          const similarity = nearest.similarity[i];
          if (nearest.mutual[i] < 0 || similarity <= this.floor) return;
          const partner = galleries[row].place(nearest.mutual[i]);
          const weight = Math.max(similarity - rivals[i], 0) + MIN_WEIGHT;
          const [gallery, implied] = [partner.point, turn.times(partner.turn.conj)];
          matches[row].push({ query, gallery, turn: implied, tolerance, similarity, weight });
        });
      }
    }
    const places = looks.flatMap((look) => look.places);
    return galleries.map(({ far }, row) => {
      const { pose, inliers } = fitPose(matches[row]);
      const support = sum(inliers.map((match) => match.weight));
      const [placed, inView] = [inliers.length >= MIN_INLIERS, countInView(places, pose, far)];
      return {
        pose,
        placed,
        matches: matches[row],
        inliers,
        support,
        inView,
        features: places.length,
        far,
      };
    });
  }

  /** @param {number} photo */
  async #read(photo) {
    let gallery = this.#gallery.get(photo);
    if (!gallery) {
      const [info, [records]] = await Promise.all([
        this.pack.info(photo),
        this.pack.records(`photos/${this.kind}`, photo),
      ]);
      const far = extent(info.width, info.height);
      gallery = { ...fromRecords(records, this.kind, far), nearest: new Map() };
      this.#gallery.set(photo, gallery);
    }
    return gallery;
  }

  /** @param {Features} look @param {Gallery} gallery */
  async #match(look, { rows, nearest }) {
    const count = look.places.length;
    if (!rows.data.length)
      return { similarity: new Float32Array(count), mutual: new Int32Array(count).fill(-1) };
    const matcher = this.#matchers.get(look) ?? new Matcher(look.descriptors, count);
    this.#matchers.set(look, matcher);
    const found = nearest.get(look) ?? (await matcher.nearest(rows));
    nearest.set(look, found);
    return found;
  }

  /**
   * How well each feature matches anyway. Frames, scale bars and captions match everything.
   * @param {Nearest[]} rows @param {number[]} photos
   */
  #rivalSimilarity(rows, photos) {
    const items = photos.map((photo) => this.pack.itemOf[photo]);
    const groups = items.map((item) => items.indexOf(item));
    const few = new Set(items).size < RIVAL_RANK;
    const byItem = new Float32Array(rows.length);
    return rows[0].similarity.map((_, i) => {
      if (few) return this.floor + 0.1;
      byItem.fill(this.floor);
      for (let row = 0; row < rows.length; row++) {
        byItem[groups[row]] = Math.max(byItem[groups[row]], rows[row].similarity[i]);
      }
      for (let rank = 1; rank < RIVAL_RANK; rank++) byItem[argmax(byItem)] = this.floor;
      return max(byItem);
    });
  }
}

/** @param {Place[]} places @param {Affine} pose @param {Complex} far */
function countInView(places, pose, far) {
  const { inverse } = pose;
  return places.filter(({ point }) => {
    const { x, y } = inverse.at(point);
    return x > 0 && y > 0 && x < far.x && y < far.y;
  }).length;
}
