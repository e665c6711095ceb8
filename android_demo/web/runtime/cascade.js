// Take further views of the query until one candidate is proven.

import * as C from "cippus/cascade.js";
import { VECTOR_SCALE } from "cippus/describe.js";
import { argmax, max } from "./arrays.js";
import { judge } from "./decide.js";
import { sight } from "./describe.js";
import { cornerFeatures, joined } from "./features.js";
import { detect } from "./keypoints.js";
import { byteProducts, codeSimilarity, shortlist } from "./search.js";
import { Verifier } from "./verify.js";
import { alignedView, wholeView } from "./views.js";

/** @import { Evidence, Verdict } from "./decide.js" */
/** @import { Features } from "./features.js" */
/** @import { Mat } from "./opencv.js" */
/** @import { Recognizer } from "./recognizer.js" */
/** @import { Stopwatch } from "./stopwatch.js" */
/** @import { Fit } from "./verify.js" */
/** @import { View } from "./views.js" */

/** One query's way through the rounds. Each round adds evidence and ends in a verdict. */
export class Inquiry {
  /** @type {Features[]} */ #looks = [];
  /** @type {Float64Array[]} */ #wordScores = [];
  /** @type {Float64Array} */ #vectorScores = new Float64Array();
  /** @type {Float64Array | null} */ #fisherScores = null;
  /** @type {Features | null} */ #corners = null;
  /** @type {Map<number, Fit>} */ #aligned = new Map();
  /** @type {number[]} */ #leaders = [];

  /** @param {Recognizer} recognizer @param {Mat} pixels @param {Stopwatch} clock */
  constructor(recognizer, pixels, clock) {
    this.recognizer = recognizer;
    this.pixels = pixels;
    this.clock = clock;
    this.pack = recognizer.pack;
    this.preset = this.pack.manifest.preset;
    this.cellVerifier = new Verifier(this.pack, "cells", C.CELL_FLOOR);
    this.cornerVerifier = new Verifier(this.pack, "corners", this.preset.corners.floor);
  }

  async *verdicts() {
    const { rounds } = this.preset;
    await this.#lookAtWhole();
    yield await this.#weigh(rounds.first_shortlist);
    for (const lookFurther of [this.#lookFromAfar, this.#lookCloserAndTurned]) {
      await lookFurther.call(this);
      const verdict = await this.#weigh(rounds.shortlist);
      yield verdict;
      if (await this.#lookAligned(verdict)) yield this.#judge(verdict.ranked);
    }
  }

  async #lookAtWhole() {
    const { cells, vector } = await this.#sight(wholeView(this.pixels, this.preset.cnn.side));
    await this.#adopt(cells);
    const scaled = vector.map((value) => value / (VECTOR_SCALE * Math.sqrt(vector.length)));
    this.#vectorScores = await this.clock.time("search", async () =>
      byteProducts(await this.pack.read("photos/vector"), scaled),
    );
  }

  async #lookFromAfar() {
    const { clock, preset } = this;
    const distant = [];
    for (const side of preset.rounds.distant_sides) distant.push(await this.#cells(side));
    await this.#adopt(joined(distant));
    if (!preset.corners.stored) return;
    const found = await clock.time("orb", () => detect(this.pixels, preset.corners));
    if (!found.keypoints.length) return;
    this.#corners = cornerFeatures(found, preset.corners.tolerance);
    const code = await clock.time("fisher", () => this.recognizer.mixture?.code(found.descriptors));
    if (!code) return;
    this.#fisherScores = await clock.time("search", async () =>
      codeSimilarity(await this.pack.read("photos/fisher"), code),
    );
  }

  async #lookCloserAndTurned() {
    const { rounds, cnn } = this.preset;
    const turned = [];
    const peaks = [];
    for (const quarterTurns of [1, 2, 3]) {
      turned.push(await this.#cells(rounds.turned_side, { quarterTurns }));
      peaks.push(max(await this.#scoreWords(turned[quarterTurns - 1])));
    }
    if (max(peaks) > max(this.#wordScores[this.#wordScores.length - 1])) {
      const upright = await this.#cells(cnn.side, { quarterTurns: argmax(peaks) + 1 });
      await this.#adopt(joined([turned[argmax(peaks)], upright]));
    } else await this.#adopt(await this.#cells(cnn.side, { zoom: rounds.zoom }));
  }

  /** @param {Verdict} verdict */
  async #lookAligned({ ranked: [{ photo, fits }], confidence }) {
    const { placed, pose, far } = fits[argmax(fits.map((fit) => fit.support))];
    if (!placed || this.#aligned.has(photo) || confidence < this.preset.rounds.promising)
      return false;
    const view = alignedView(this.pixels, pose, far, this.preset.cells.gallery_sides[0]);
    const { cells } = await this.#sight(view);
    const all = await this.clock.time("verify", () =>
      this.cellVerifier.fit([cells], this.#leaders),
    );
    this.#aligned.set(photo, all[this.#leaders.indexOf(photo)]);
    return true;
  }

  /** @param {View} view */
  #sight(view) {
    return this.clock.time("cnn", () => sight(this.recognizer.network, view, this.preset.cells));
  }

  /** @param {number} side @param {Parameters<typeof wholeView>[2]} [options] */
  async #cells(side, options) {
    return (await this.#sight(wholeView(this.pixels, side, options))).cells;
  }

  /** @param {Features} cells */
  async #adopt(cells) {
    this.#looks.push(cells);
    this.#wordScores.push(await this.#scoreWords(cells));
  }

  /** @param {Features} cells */
  #scoreWords(cells) {
    return this.clock.time("search", () => this.recognizer.invertedFile.scores(cells.descriptors));
  }

  /** @param {number} count */
  async #weigh(count) {
    const { itemOf } = this.pack;
    const words = this.#vectorScores.map((_, photo) => {
      let squares = 0;
      for (const scores of this.#wordScores) squares += scores[photo] ** 2;
      return Math.log(Math.sqrt(squares / this.#wordScores.length) + 1e-3);
    });
    const retrieval = words.map((v, photo) => v + C.VECTOR_WEIGHT * this.#vectorScores[photo]);
    const proposals = [...this.#leaders, ...shortlist(retrieval, itemOf, count)];
    if (this.#fisherScores)
      proposals.push(...shortlist(this.#fisherScores, itemOf, C.FISHER_SHORTLIST));
    const photos = [...new Set(proposals)].sort((a, b) => a - b);
    const [cell, corner] = await this.clock.time("verify", async () => [
      await this.cellVerifier.fit(this.#looks, photos),
      this.#corners ? await this.cornerVerifier.fit([this.#corners], photos) : [],
    ]);
    return this.#judge(
      photos.map((photo, row) => ({
        photo,
        item: itemOf[photo],
        fits: [cell[row], corner[row]].filter(Boolean),
        evidence: {
          words: words[photo],
          vector: this.#vectorScores[photo],
          fisher: this.#fisherScores?.[photo] ?? 0,
          ...fitEvidence("cell", cell[row]),
          ...fitEvidence("corner", corner[row]),
        },
      })),
    );
  }

  /** @param {import("./decide.js").Candidate[]} candidates */
  #judge(candidates) {
    const verdict = judge(
      this.preset.decision,
      candidates.map((each) => {
        const fit = this.#aligned.get(each.photo);
        return { ...each, evidence: { ...each.evidence, ...fitEvidence("aligned", fit) } };
      }),
    );
    this.#leaders = verdict.ranked.slice(0, 6).map(({ photo }) => photo);
    return verdict;
  }
}

/** @param {string} kind @param {Fit | undefined} fit @returns {Evidence} */
const fitEvidence = (kind, fit) => ({
  [`${kind}_inliers`]: Math.log1p(fit?.inliers.length ?? 0),
  [`${kind}_support`]: Math.log1p(fit?.support ?? 0),
});
