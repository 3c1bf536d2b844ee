"""The training loop, built to learn much from few steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from GBMCommonLib.progress import Progress, silent

DrawBatch = Callable[[np.random.Generator], tuple[np.ndarray, Any]]
"""Makes fresh inputs, (batch, channels, d, h, w), and targets: a like array, or whatever else the loss takes."""

Loss = Callable[[torch.Tensor, Any], torch.Tensor]

_OUTER = ("stem", "offsets", "gains")
_KERNEL_RATE = 6e-3
_OTHER_RATE = 2e-3
_WEIGHT_DECAY = 0.03
_MOMENTUM = 0.95
_CHECKPOINT_STEPS = 100


class Fitting:
    """One network's training, which resumes from `checkpoint` if that exists.

    Inner kernels take orthogonalized momentum steps (the Muon rule); the stem, the head and the biases take Adam's.
    `pace` scales both rates. What it exports is a running mean of the weights.
    """

    def __init__(self, network: nn.Module, loss: Loss, *, steps: int, checkpoint: Path, pace: float = 1) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = network.to(self._device, memory_format=torch.channels_last_3d)
        self._loss, self._steps, self._checkpoint, self._pace = loss, steps, checkpoint, pace
        weights = [
            (each, each.ndim > 1 and name.split(".")[-2] not in _OUTER) for name, each in network.named_parameters()
        ]
        self._kernels = [weight for weight, is_kernel in weights if is_kernel]
        self._velocities = [torch.zeros_like(kernel) for kernel in self._kernels]
        others = [weight for weight, is_kernel in weights if not is_kernel]
        self._adam = torch.optim.Adam(others, betas=(0.9, 0.99))
        self._average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / max(steps / 40, 1)))
        self.step = 0
        if checkpoint.exists():
            state = torch.load(checkpoint, map_location=self._device)
            self.step, self._velocities = state["step"], state["velocities"]
            for name, part in self._parts().items():
                part.load_state_dict(state[name])

    def export(self, path: Path, metadata: dict[str, str] | None = None) -> None:
        """Have the averaged network write itself as ONNX."""
        self._average.module.cpu().export(path, metadata)
        self._average.to(self._device)

    def run(self, draw: DrawBatch, *, until: int | None = None, progress: Progress = silent) -> None:
        """Train up to step `until`, or to the end. A later call may draw from other cases."""
        end = self._steps if until is None else until
        losses = []
        while self.step < end:
            with _without_denormals():
                losses.append(self._take_step(*draw(np.random.default_rng(self.step))))
            self.step += 1
            if self.step % _CHECKPOINT_STEPS == 0 or self.step == end:
                self._save()
                progress(self.step / self._steps, f"Step {self.step} of {self._steps}, loss {np.mean(losses):.3f}")
                losses.clear()

    def _take_step(self, inputs: np.ndarray, targets: Any) -> float:
        self._network.zero_grad()
        truth = as_tensor(targets, self._device) if isinstance(targets, np.ndarray) else targets
        loss = self._loss(self._network(as_tensor(inputs, self._device)), truth)
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, error_if_nonfinite=True)
        # A short warm-up, a plateau, then a straight line down over the last 70 %.
        pace = self._pace * min((self.step + 1) / 50, 1, (1 - self.step / self._steps) / 0.7)
        self._adam.param_groups[0]["lr"] = pace * _OTHER_RATE
        self._adam.step()
        with torch.no_grad():
            for kernel, velocity in zip(self._kernels, self._velocities, strict=True):
                velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
                direction = _orthogonalized(kernel.grad.lerp(velocity, _MOMENTUM).flatten(1))
                kernel -= pace * _KERNEL_RATE * (direction.reshape(kernel.shape) + _WEIGHT_DECAY * kernel)
        self._average.update_parameters(self._network)
        return loss.item()

    def _parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"network": self._network, "average": self._average, "adam": self._adam}

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        partial = self._checkpoint.with_suffix(".partial")
        torch.save({**state, "step": self.step, "velocities": self._velocities}, partial)
        partial.replace(self._checkpoint)


def as_tensor(batch: np.ndarray, device: torch.device) -> torch.Tensor:
    """A batch in the layout in which the networks train fastest."""
    return torch.from_numpy(batch).to(device, torch.float32, memory_format=torch.channels_last_3d)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Tiny gradients are very slow on a CPU. The setting changes all of the thread's arithmetic, so it is put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _orthogonalized(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with its singular values evened out to about 1."""
    values, vectors = torch.linalg.eigh((matrix @ matrix.T).double())
    gains = (values.clamp(min=0) + 1e-5 * values[-1] + 1e-30).rsqrt()
    return ((vectors * gains) @ vectors.T).float() @ matrix
