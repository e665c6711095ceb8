// Take further looks at the query until one candidate is proven.

import { CELL_FLOOR, CORNER_WORTH } from "cippus/cascade.js";
import { argmax, unit } from "./arrays.js";
import { I } from "./complex.js";
import { judge } from "./decide.js";
import { sight, strongerHalf } from "./describe.js";
import { products } from "./engines/kernels.js";
import { Findings } from "./evidence.js";
import { cornerFeatures, joined } from "./features.js";
import { detect } from "./keypoints.js";
import { codeSimilarity, prominence, shortlist } from "./search.js";
import { Verifier } from "./verify.js";
import { alignedView, wholeView } from "./views.js";

/** @import { Verdict } from "./decide.js" */
/** @import { Sighting } from "./describe.js" */
/** @import { Features } from "./features.js" */
/** @import { Mat } from "./opencv.js" */
/** @import { Recognizer } from "./recognizer.js" */
/** @import { Stopwatch } from "./stopwatch.js" */
/** @import { View } from "./views.js" */

/** One query's way through the rounds. Each round adds evidence and ends in a verdict. */
export class Inquiry {
  /** @type {Sighting[]} */ #nearSightings = [];
  /** @type {number[]} */ #leaders = [];

  /** @param {Recognizer} recognizer @param {Mat} pixels @param {Stopwatch} clock */
  constructor(recognizer, pixels, clock) {
    this.recognizer = recognizer;
    this.pixels = pixels;
    this.clock = clock;
    this.pack = recognizer.pack;
    this.preset = this.pack.manifest.preset;
    this.rounds = this.preset.rounds;
    this.verifier = new Verifier(this.pack, "cells", CELL_FLOOR);
    this.findings = new Findings(this.pack);
  }

  async *verdicts() {
    const rounds = [this.#lookAtWhole, this.#lookCloser, this.#lookFromAfar, this.#lookTurned];
    if (this.preset.corners.stored) rounds.push(this.#lookAtCorners);
    for (const look of rounds) {
      await look.call(this);
      const verdict = await this.#verdict();
      yield verdict;
      if (await this.#lookAligned(verdict)) yield await this.#verdict();
    }
  }

  async #lookAtWhole() {
    this.#nearSightings.push(await this.#sightWhole(this.preset.cnn.side));
    await this.#search(this.#nearSightings.slice(-1), this.rounds.shortlist);
  }

  async #lookCloser() {
    this.#nearSightings.push(await this.#sightWhole(this.rounds.zoom_side, this.rounds.zoom));
    await this.#search(this.#nearSightings.slice(-1), this.rounds.short_shortlist);
  }

  async #lookFromAfar() {
    const sightings = [];
    for (const side of this.rounds.distant_sides) sightings.push(await this.#sightWhole(side));
    await this.#search(sightings, this.rounds.shortlist);
  }

  async #lookTurned() {
    const [looks, photos] = await this.clock.time("search", async () => {
      const cells = joined(this.#nearSightings.map(strongerHalf));
      const depth = cells.descriptors.length / cells.places.length;
      /** @type {{look: Features, scores: Float64Array}[]} */
      const turned = [];
      let { places } = cells;
      for (const matrix of this.recognizer.turns) {
        const descriptors = unit(await products(cells.descriptors, matrix, depth), depth);
        places = places.map((place) => ({ ...place, turn: place.turn.times(I) }));
        const scores = await this.recognizer.invertedFile.scores(descriptors);
        turned.push({ look: { descriptors, places }, scores });
      }
      const highest = turned
        .map(({ scores }) => scores)
        .reduce((a, b) => a.map((v, i) => Math.max(v, b[i])));
      const photos = this.#propose(highest, this.rounds.short_shortlist);
      const likeliest = photos.map((photo) => argmax(turned.map(({ scores }) => scores[photo])));
      return /** @type {const} */ ([likeliest.map((n) => turned[n].look), photos]);
    });
    this.findings.turned.push(
      await this.clock.time("verify", () => this.verifier.fitEach(looks, photos)),
    );
  }

  async #lookAtCorners() {
    const { clock, pack } = this;
    const [settings, count] = [this.preset.corners, this.rounds.short_shortlist];
    const found = await clock.time("orb", () => detect(this.pixels, settings));
    const proposals = [...this.#leaders, ...shortlist(this.findings.retrieval, pack.itemOf, count)];
    const { mixture } = this.recognizer;
    if (mixture && found.keypoints.length) {
      const code = await clock.time("fisher", () => mixture.code(found.descriptors));
      const codes = await pack.read("photos/fisher");
      const scores = await clock.time("search", () => codeSimilarity(codes, code));
      proposals.push(...shortlist(scores, pack.itemOf, count));
    }
    const verifier = new Verifier(pack, "corners", settings.floor, CORNER_WORTH);
    const fit = () => verifier.fit(cornerFeatures(found, settings.tolerance), proposals);
    this.findings.corners.push(await clock.time("verify", fit));
  }

  /** Warp the query onto the leader. The right one then matches cell for cell. @param {Verdict} verdict */
  async #lookAligned({ ranked: [{ photo }], confidence, fit }) {
    const [tried, { promising, alignments, aligned_side }] = [this.findings.aligned, this.rounds];
    const again = tried.some(([first]) => first.photo === photo);
    if (confidence < promising || tried.length === alignments || again || !fit.placed) return false;
    const sides = this.preset.cells.gallery_sides;
    const { cells } = await this.#sight(() =>
      alignedView(this.pixels, fit.pose, fit.far, sides, aligned_side),
    );
    tried.push(
      await this.clock.time("verify", () => this.verifier.fit(cells, [photo, ...this.#leaders])),
    );
    return true;
  }

  /** @param {number} side */
  #sightWhole(side, zoom = 1) {
    return this.#sight(() => wholeView(this.pixels, side, zoom));
  }

  /** @param {() => View} view */
  #sight(view) {
    return this.clock.time("cnn", () => sight(this.recognizer.network, view(), this.preset.cells));
  }

  /** @param {Sighting[]} sightings @param {number} count */
  async #search(sightings, count) {
    const cells = joined(sightings.map((each) => each.cells));
    this.findings.vectors.push(sightings[0].vector);
    const proposed = await this.clock.time("search", async () =>
      this.#propose(await this.recognizer.invertedFile.scores(cells.descriptors), count),
    );
    const photos = [...this.#leaders, ...proposed];
    this.findings.upright.push(
      await this.clock.time("verify", () => this.verifier.fit(cells, photos)),
    );
  }

  /** The best photos by this look and by all so far, in equal parts. @param {Float64Array} wordScores @param {number} count */
  #propose(wordScores, count) {
    const { findings, pack } = this;
    const own = findings.addWords(prominence(wordScores, pack.itemOf));
    return shortlist(
      own.map((score, photo) => (score + findings.retrieval[photo]) / 2),
      pack.itemOf,
      count,
    );
  }

  #verdict() {
    return this.clock.time("verify", async () => {
      const verdict = judge(
        this.preset.decision,
        await this.findings.candidates(),
        this.findings.fits,
      );
      this.#leaders = verdict.ranked.slice(0, this.rounds.leaders).map(({ photo }) => photo);
      return verdict;
    });
  }
}
