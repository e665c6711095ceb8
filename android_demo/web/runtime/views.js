// The images that the CNN sees: resized, cropped, turned or warped copies of a photo.

import * as C from "cippus/views.js";
import { clip } from "./arrays.js";
import { Complex, I, ONE, ZERO } from "./complex.js";
import { Affine } from "./geometry.js";
import { hold } from "./held.js";
import { cv, made } from "./opencv.js";
import { crop, grey, levels, resize } from "./photo.js";

/** @import { Mat } from "./opencv.js" */
/** @typedef {{pixels: Mat, toPhoto: Affine}} View from the view's pixels to the photo's points */

/** A photo's far corner, in units of its side. @param {number} width @param {number} height */
export const extent = (width, height) =>
  new Complex(width, height).scaled((width * height) ** -0.5);

/** @param {Mat} pixels */
export const extentOf = (pixels) => extent(pixels.cols, pixels.rows);

/** @param {Complex} far */
export const corners = (far) => [ZERO, new Complex(far.x), far, new Complex(0, far.y)];

/**
 * The central `zoom` of the photo's width and height, turned anticlockwise.
 * @param {Mat} pixels @param {number} side @returns {View}
 */
export function wholeView(pixels, side, { zoom = 1, quarterTurns = 0 } = {}) {
  const [left, top] = [pixels.cols, pixels.rows].map((n) => Math.floor((n * (1 - zoom)) / 2));
  const part = crop(pixels, left, top, pixels.cols - 2 * left, pixels.rows - 2 * top);
  const [columns, rows] = canvasSize(extentOf(part), side);
  const unit = (pixels.cols * pixels.rows) ** -0.5;
  let toPhoto = Affine.stretch(
    (part.cols / columns) * unit,
    (part.rows / rows) * unit,
    new Complex(left, top).scaled(unit),
  );
  let canvas = resize(part, columns, rows);
  for (let turn = 0; turn < quarterTurns; turn++) {
    toPhoto = toPhoto.after(new Affine(I, ZERO, new Complex(canvas.cols)));
    canvas = made((out) => cv.rotate(canvas, out, cv.ROTATE_90_COUNTERCLOCKWISE));
  }
  return { pixels: levelled(canvas), toPhoto };
}

/**
 * The part of the photo that shows a gallery photo, warped to lie as that one does.
 * @param {Mat} pixels @param {Affine} pose @param {Complex} galleryExtent @param {number} side
 * @returns {View}
 */
export function alignedView(pixels, pose, galleryExtent, side) {
  const far = extentOf(pixels);
  const seen = corners(far).map((corner) => pose.inverse.at(corner));
  const xs = seen.map(({ x }) => clip(x, 0, galleryExtent.x));
  const ys = seen.map(({ y }) => clip(y, 0, galleryExtent.y));
  const [width, height] = [xs, ys].map((v) => Math.max(Math.max(...v) - Math.min(...v), 0.2));
  const [columns, rows] = canvasSize(new Complex(width, height), side);
  const origin = new Complex(Math.min(...xs), Math.min(...ys));
  const toPhoto = pose.after(Affine.stretch(width / columns, height / rows, origin));
  const shrink = Math.min(1, 1.25 / (toPhoto.scale * Math.sqrt(pixels.cols * pixels.rows)));
  const [w, h] = [pixels.cols, pixels.rows].map((n) => Math.max(1, Math.round(n * shrink)));
  const half = new Complex(0.5, 0.5); // OpenCV counts from pixel centres
  const toSource = Affine.stretch(w / far.x, h / far.y, half.scaled(-1))
    .after(toPhoto)
    .after(new Affine(ONE, ZERO, half));
  const canvas = made((out) =>
    cv.warpAffine(
      resize(pixels, w, h),
      out,
      hold(cv.matFromArray(2, 3, cv.CV_64F, toSource.matrix)),
      new cv.Size(columns, rows),
      cv.INTER_LINEAR | cv.WARP_INVERSE_MAP,
      cv.BORDER_REPLICATE,
    ),
  );
  return { pixels: levelled(canvas), toPhoto };
}

/** True where nothing is left of the photo but smooth shading and noise. @param {Mat} pixels */
export function isBlank(pixels) {
  const small = made((out) => grey(resize(pixels, 64, 64)).convertTo(out, cv.CV_32F));
  const [fine, coarse] = [1, 2].map((sigma) =>
    made((out) => cv.GaussianBlur(small, out, new cv.Size(0, 0), sigma)),
  );
  const detail = made((out) => cv.subtract(fine, coarse, out));
  return cv.norm(crop(detail, 4, 4, 64 - 8, 64 - 8), cv.NORM_INF) < C.BLANK_CONTRAST;
}

/** Bring brightness and contrast to one level. @param {Mat} pixels */
function levelled(pixels) {
  const [mean, deviation] = levels(pixels);
  const gain = Math.min(C.CONTRAST / deviation, C.MAX_GAIN);
  return made((out) => pixels.convertTo(out, cv.CV_8U, gain, C.MEAN_LEVEL - gain * mean));
}

/** Columns and rows. @param {Complex} size @param {number} side */
function canvasSize(size, side) {
  const stretch = Math.sqrt(clip(size.x / size.y, 1 / C.MAX_ASPECT, C.MAX_ASPECT));
  return [side * stretch, side / stretch].map((n) => Math.max(2, Math.round(n / C.GRID)) * C.GRID);
}
