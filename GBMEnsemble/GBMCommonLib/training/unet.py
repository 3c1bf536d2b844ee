"""The small 3D U-Net behind both modules."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.subvoxels import SUBVOXELS


class Trunk(nn.Module):
    """A U-Net without its head. Each level is coarser than the last by `step`."""

    def __init__(self, channels: int, widths: Sequence[int], step: tuple[int, int, int]) -> None:
        super().__init__()
        self.channels, self._scale = channels, tuple(map(float, step))
        self.stem = Pointwise(channels, widths[0])
        self.encoders = nn.ModuleList(_stage(width, 2 if level else 1) for level, width in enumerate(widths))
        self.downs = nn.ModuleList(nn.Conv3d(fine, coarse, step, stride=step) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(Pointwise(coarse, fine) for fine, coarse in pairwise(widths))
        self.decoders = nn.ModuleList(_stage(width, 1) for width in widths[:-1])

    def features(self, inputs: torch.Tensor) -> torch.Tensor:
        features = self.encoders[0](self.stem(inputs))
        skips = []
        for down, encoder in zip(self.downs, self.encoders[1:], strict=True):
            skips.append(features)
            features = encoder(down(features))
        for up, decoder in zip(self.ups[::-1], self.decoders[::-1], strict=True):
            features = decoder(skips.pop() + functional.interpolate(up(features), scale_factor=self._scale))
        return features

    def load(self, path: Path) -> None:
        """Take over the weights of an exported network of the same shape."""
        load_model(path)(np.zeros((1, self.channels, 8, 8, 8)))  # Refuses a missing file, or another task's.
        weights = onnx.load(path).graph.initializer
        self.load_state_dict({each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in weights})

    def export(self, path: Path, metadata: Mapping[str, str] | None = None) -> None:
        """Write the network as ONNX, for windows of any valid size."""
        partial = path.with_suffix(".partial")  # Training that resumes takes any file at `path` for a finished one.
        torch.onnx.export(
            self,
            (torch.zeros(1, self.channels, 16, 16, 16),),
            str(partial),
            input_names=["inputs"],
            output_names=["outputs"],
            dynamic_axes={"inputs": {2: "depth", 3: "height", 4: "width"}},
            opset_version=17,
            dynamo=False,
        )
        model = onnx.load(partial)
        onnx.helper.set_model_props(model, dict(metadata or {}))
        onnx.save(model, partial)
        partial.replace(path)


class UNet(Trunk):
    """Maps folded images (see `subvoxels.fold`), then any further channels, to folded logits for each class.

    Each logit is an offset plus a gain times the sub-voxel's own intensity, both predicted: the coarse layers choose a
    local threshold, and the image draws the fine edge. There is no normalization layer, so the result does not depend
    on the batch or on the size of the window. Each side must be a multiple of 2 ** (len(widths) - 1).
    """

    def __init__(self, *, images: int, extra_channels: int, classes: int, widths: Sequence[int]) -> None:
        super().__init__(SUBVOXELS * images + extra_channels, widths, (2, 2, 2))
        self.images, self.classes = images, classes
        self.offsets = Pointwise(widths[0], SUBVOXELS * classes)
        self.gains = Pointwise(widths[0], classes * images)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        features = self.features(inputs)
        gains = self.gains(features).split(1, dim=1)
        images = inputs[:, : SUBVOXELS * self.images].split(SUBVOXELS, dim=1)
        edges = [
            sum(gains[label * self.images + number] * image for number, image in enumerate(images))
            for label in range(self.classes)
        ]
        return self.offsets(features) + torch.cat(edges, dim=1)


class Pointwise(nn.Conv3d):
    """A 1 x 1 x 1 convolution. On a CPU it trains much faster as a matrix product, but exports better as it is."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return super().forward(features)
        return functional.linear(features.movedim(1, -1), self.weight.flatten(1), self.bias).movedim(-1, 1)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = nn.Conv3d(width, width, 3, padding=1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.leaky_relu(features + self.convolution(features), 0.1)


def _stage(width: int, convolutions: int) -> nn.Sequential:
    return nn.Sequential(*(_Residual(width) for _ in range(convolutions)))
