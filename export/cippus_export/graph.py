"""The one definition of each CNN graph. Input: `image`, (1, height, width, 3), from 0 to 255."""

from collections.abc import Mapping
from pathlib import Path

import timm
import torch
from torch import Tensor, nn

from cippus.arrays import Floats
from cippus.errors import CippusError, cause
from cippus.preset import Cascade, Cnn, Preset

Projections = Mapping[str, Floats]  # "cells.matrix", "cells.bias", "vector.matrix", "vector.bias"


class Backbone(nn.Module):
    """The outputs of the named layers. Converters drop the layers after them."""

    def __init__(self, cnn: Cnn) -> None:
        super().__init__()
        self.layers = cnn.layers
        self.net = load_weights(cnn.model)
        config = self.net.pretrained_cfg
        mean, std = (255 * torch.tensor(config[key]) for key in ("mean", "std"))
        self.gain, self.offset = nn.Buffer(1 / std), nn.Buffer(-mean / std)
        if missing := set(cnn.layers) - dict(self.net.named_modules()).keys():
            raise CippusError(f"{cnn.model}: no layer {', '.join(sorted(missing))}")

    def forward(self, image: Tensor) -> list[Tensor]:
        taken: list[Tensor] = []
        hooks = [
            # A copy, since the next layer may work in place.
            self.net.get_submodule(name).register_forward_hook(
                lambda _, __, x: taken.append(x.clone())
            )
            for name in self.layers
        ]
        pooled = self.net((image * self.gain + self.offset).permute(0, 3, 1, 2))
        for hook in hooks:
            hook.remove()
        return taken or [pooled]


class FloatTail(nn.Module):
    """Pooling and projections. Quantisation leaves this class alone, and finds it by its name.

    No operation here depends on the image's size, so one graph serves views of any shape.
    """

    def __init__(self, centring: float, projections: Projections) -> None:
        super().__init__()
        self.centring = centring
        self.cells, self.vector = (projection(projections, name) for name in ("cells", "vector"))

    def forward(self, maps: list[Tensor]) -> dict[str, Tensor]:
        features = torch.cat(maps, dim=1)
        mean = features.mean((2, 3), keepdim=True)
        spread = (features - mean).abs().mean((2, 3), keepdim=True)
        cells = self.cells(features - self.centring * mean)
        vector = self.vector(torch.cat([mean, spread], dim=1))
        return {"cells": cells.permute(0, 2, 3, 1), "vector": vector.flatten(1)}


class Graph(nn.Module):
    def __init__(self, backbone: Backbone, tail: nn.Module) -> None:
        super().__init__()
        self.backbone, self.tail = backbone, tail

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = self.tail(self.backbone(image))
        return outputs


def cnn_graph(preset: Preset, projections: Projections) -> Graph:
    """Without projections, the graph gives the raw features that they are trained on."""
    assert isinstance(preset, Cascade)
    backbone = Backbone(preset.cnn)
    side = 4 * preset.cells.stride
    with torch.no_grad():
        if any(x.shape[2:] != (4, 4) for x in backbone(torch.zeros(1, side, side, 3))):
            raise CippusError(
                f"{preset.cnn.model}: cnn.layers must all have stride {preset.cells.stride}"
            )
    return Graph(backbone, FloatTail(preset.cells.centring, projections)).eval()


def projection(projections: Projections, name: str) -> nn.Module:
    if f"{name}.matrix" not in projections:
        return nn.Identity()
    matrix = torch.tensor(projections[f"{name}.matrix"])
    layer = nn.Conv2d(matrix.shape[1], matrix.shape[0], 1)
    layer.weight = nn.Parameter(matrix[:, :, None, None])
    layer.bias = nn.Parameter(torch.tensor(projections[f"{name}.bias"]))
    return layer


def load_weights(model: str) -> nn.Module:
    source = f"local-dir:{model}" if Path(model).is_dir() else model.removeprefix("timm/")
    try:
        net: nn.Module = timm.create_model(source, pretrained=True, num_classes=0)
    except Exception as error:  # timm and the hub's client raise many kinds
        raise CippusError(f"{model}: cannot load this model: {cause(error)}") from None
    return net.eval()
