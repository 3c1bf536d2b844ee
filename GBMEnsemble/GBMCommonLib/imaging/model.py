"""Running a shipped or retrained ONNX model."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError


class Model:
    """An ONNX model with one input and one output, on the CPU. It is safe to run from several threads."""

    def __init__(self, path: Path) -> None:
        import onnxruntime  # Slicer has it only after first use.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the cores from the numpy work between runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        content = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"The model {path} is damaged or is not an ONNX file; copy or train it again.") from error
        self._path, self._input = path, self._session.get_inputs()[0]
        self.version = hashlib.sha256(content).hexdigest()[:12]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        # Both commands call a model network.onnx, so their folders are easily mistaken for each other.
        if len(self._input.shape) != batch.ndim or self._input.shape[1] != batch.shape[1]:
            raise InputError(
                f"The model {self._path} was made for another task or by an earlier release; "
                "train it again with this command, into an empty folder."
            )
        return self._session.run(None, {self._input.name: np.ascontiguousarray(batch, np.float32)})[0]


def load_model(path: Path) -> Model:
    """The model in a file, which is read again only if it has changed."""
    if not path.is_file():
        raise InputError(f"The model {path} is missing; choose a folder that the train command has filled.")
    return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=12)
def _load(path: Path, _modified_ns: int) -> Model:
    return Model(path)
