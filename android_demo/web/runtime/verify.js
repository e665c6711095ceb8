// Match a query's local features with each candidate's, and measure what agrees in geometry.

import { MIN_INLIERS, MIN_WEIGHT, RIVAL_RANK } from "cippus/verify.js";
import { sum } from "./arrays.js";
import { products } from "./engines/products.js";
import { fromRecords } from "./features.js";
import { fitPose } from "./geometry.js";
import { extent } from "./views.js";

/** @import { Complex } from "./complex.js" */
/** @import { Features, Place } from "./features.js" */
/** @import { Affine, Match } from "./geometry.js" */
/** @import { Pack } from "./pack.js" */
/** @typedef {{similarity: number, partner: Place | null}} Nearest the partner is null unless mutual */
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
  /** @type {Map<number, {stored: Features, far: Complex, nearest: Map<Features, Nearest[]>}>} */
  #gallery = new Map();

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
    for (const { stored, nearest } of galleries) {
      for (const look of looks) {
        if (!nearest.has(look)) nearest.set(look, await this.#match(look, stored));
      }
    }
    const places = looks.flatMap((look) => look.places);
    const rows = galleries.map(({ nearest }) => looks.flatMap((look) => nearest.get(look) ?? []));
    const rivals = this.#rivalSimilarity(rows, photos);
    return galleries.map(({ far }, row) => {
      /** @type {Match[]} */
      const matches = [];
      rows[row].forEach(({ similarity, partner }, i) => {
        if (!partner) return;
        const { point: query, turn, tolerance } = places[i];
        const weight = Math.max(similarity - rivals[i], 0) + MIN_WEIGHT;
        const [gallery, implied] = [partner.point, turn.times(partner.turn.conj)];
        matches.push({ query, gallery, turn: implied, tolerance, similarity, weight });
      });
      const { pose, inliers } = fitPose(matches);
      const support = sum(inliers.map((match) => match.weight));
      const [placed, inView] = [inliers.length >= MIN_INLIERS, countInView(places, pose, far)];
      return { pose, placed, matches, inliers, support, inView, features: places.length, far };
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
      gallery = { stored: fromRecords(records, this.kind, far), far, nearest: new Map() };
      this.#gallery.set(photo, gallery);
    }
    return gallery;
  }

  /** @param {Features} look @param {Features} stored @returns {Promise<Nearest[]>} */
  async #match(look, stored) {
    const [n, m] = [look.places.length, stored.places.length];
    if (!n || !m) return look.places.map(() => ({ similarity: 0, partner: null }));
    const table = await products(look.descriptors, stored.descriptors, look.descriptors.length / n);
    const { nearest, columnBest } = maxima(table, n, m);
    return look.places.map((_, i) => {
      const similarity = table[i * m + nearest[i]];
      const mutual = similarity >= columnBest[nearest[i]] && similarity > this.floor;
      return { similarity, partner: mutual ? stored.places[nearest[i]] : null };
    });
  }

  /**
   * How well each feature matches anyway. Frames, scale bars and captions match everything.
   * @param {Nearest[][]} rows @param {number[]} photos
   */
  #rivalSimilarity(rows, photos) {
    const items = photos.map((photo) => this.pack.itemOf[photo]);
    const groups = items.map((item) => items.indexOf(item));
    const few = new Set(items).size < RIVAL_RANK;
    const byItem = new Float32Array(rows.length);
    return rows[0].map((_, i) => {
      if (few) return this.floor + 0.1;
      byItem.fill(this.floor);
      rows.forEach(
        (row, r) => (byItem[groups[r]] = Math.max(byItem[groups[r]], row[i].similarity)),
      );
      return byItem.sort()[rows.length - RIVAL_RANK];
    });
  }
}

/** Each row's best column, and each column's best value. @param {Float32Array} table @param {number} n @param {number} m */
function maxima(table, n, m) {
  const [nearest, columnBest] = [new Int32Array(n), new Float32Array(m).fill(-Infinity)];
  for (let i = 0, at = 0; i < n; i++) {
    let highest = -Infinity;
    for (let j = 0; j < m; j++) {
      const value = table[at++];
      if (value > columnBest[j]) columnBest[j] = value;
      if (value > highest) {
        highest = value;
        nearest[i] = j;
      }
    }
  }
  return { nearest, columnBest };
}

/** @param {Place[]} places @param {Affine} pose @param {Complex} far */
function countInView(places, pose, far) {
  const { inverse } = pose;
  return places.filter(({ point }) => {
    const { x, y } = inverse.at(point);
    return x > 0 && y > 0 && x < far.x && y < far.y;
  }).length;
}
