"""What training produces: the part of a pack that does not depend on which photos it holds."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from cippus.arrays import Array, Floats, unit
from cippus.fisher import Bernoulli, Gaussian, normalised
from cippus.preset import Cascade, Keypoints, Preset
from cippus.words import Vocabulary


@dataclass(frozen=True)
class Model:
    preset: Preset
    graphs: Mapping[str, bytes | memoryview]  # "int8.tflite", "float.onnx" and so on
    arrays: Mapping[str, Array]

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(msgspec.json.encode(self.preset))
        for name in sorted(self.graphs):
            digest.update(self.graphs[name])
        for name in sorted(self.arrays):
            digest.update(np.ascontiguousarray(self.arrays[name]).data)
        return digest.hexdigest()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.arrays["words.centroids"])

    @property
    def corners(self) -> Keypoints:
        return Keypoints(kind="orb", side=self.preset.corners.side, count=self.preset.corners.count)

    @property
    def fisher_keypoints(self) -> Keypoints:
        return self.corners if isinstance(self.preset, Cascade) else self.preset.keypoints

    @cached_property
    def mixture(self) -> Bernoulli | Gaussian:
        assert self.preset.fisher
        weights, means = self.arrays["mixture.weights"], self.arrays["mixture.means"]
        if self.fisher_keypoints.kind == "orb":
            return Bernoulli(weights, means)
        variances = self.arrays["mixture.variances"]
        return Gaussian(weights, means, variances, self.preset.fisher.means_only)

    def mixture_input(self, descriptors: Array) -> Floats:
        if self.fisher_keypoints.kind == "orb":
            return np.unpackbits(descriptors, axis=1).astype(np.float32)
        return self.project("sift", descriptors)

    def fisher_vector(self, descriptors: Array) -> Floats:
        assert self.preset.fisher
        gradient = self.mixture.gradient(self.mixture_input(descriptors))
        return unit(self.project("fisher", normalised(gradient, self.preset.fisher.power)))

    def project(self, name: str, vectors: Floats) -> Floats:
        """Apply whichever of the named projection's matrix and bias the model has."""
        if (matrix := self.arrays.get(f"{name}.matrix")) is not None:
            vectors = vectors @ matrix.T
        if (bias := self.arrays.get(f"{name}.bias")) is not None:
            vectors = vectors + bias
        return vectors
