"""The papers' method: rank by a convex combination of distances. ORB then says how sure it is."""

import numpy as np

from cippus.arrays import Array
from cippus.decide import Verdict, judge
from cippus.describe import Describer
from cippus.features import corner_features
from cippus.keypoints import detect
from cippus.pack import Pack
from cippus.photo import Pixels
from cippus.preset import Fusion
from cippus.search import distances, shortlist
from cippus.stopwatch import Stopwatch
from cippus.verify import Verifier


def fuse(alpha: float, cnn_distances: Array, fisher_distances: Array) -> Array:
    """Amato, Falchi and Vadicamo 2016, equation 6."""
    return alpha * cnn_distances + (1 - alpha) * fisher_distances


def fusion_verdict(
    pack: Pack,
    preset: Fusion,
    describer: Describer,
    pixels: Pixels,
    remoteness: Array | None,
    clock: Stopwatch,
) -> Verdict:
    vector, fisher = describer.fusion_vectors(pixels, preset, clock)
    with clock("search"):
        fused = fuse(
            preset.alpha if preset.cnn and preset.fisher else float(bool(preset.cnn)),
            distances(pack.arrays["photos/vector"], vector),
            distances(pack.arrays["photos/fisher"], fisher),
        )
        photos = shortlist(-fused, pack.item_of, preset.shortlist)
    with clock("orb"):
        corners = corner_features(detect(pixels, describer.model.corners), preset.corners)
    with clock("verify"):
        fit = Verifier(pack, "corners", preset.corners.floor).fit([corners], photos)
    items = pack.item_of[photos]
    # Each measure is free of the descriptor's scale, so one set of weights serves every preset.
    evidence = {
        "closeness": -np.log((fused[photos] + 0.1) / (fused[photos].mean() + 0.1)),
        "corner_inliers": np.log1p(fit.counts),
        "corner_support": np.log1p(fit.support),
    }
    far = None if remoteness is None else remoteness[items]
    return Verdict(photos, evidence, *judge(preset.decision, evidence, items, far), (fit,), -fused)
