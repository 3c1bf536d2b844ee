"""Writing a small fitted function as an ONNX model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike


def save_graph(path: Path, steps: Sequence[tuple[str, ...]], constants: Mapping[str, ArrayLike], columns: int) -> None:
    """Each step is (result, operator, *operands). The input is called `rows`, and the last result is the output."""
    nodes = [onnx.helper.make_node(operator, operands, [result]) for result, operator, *operands in steps]
    graph = onnx.helper.make_graph(
        nodes,
        path.stem,
        [onnx.helper.make_tensor_value_info("rows", onnx.TensorProto.FLOAT, ["voxels", columns])],
        [onnx.helper.make_tensor_value_info(steps[-1][0], onnx.TensorProto.FLOAT, ["voxels", 1])],
        [onnx.numpy_helper.from_array(np.asarray(values, np.float32), name) for name, values in constants.items()],
    )
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8), path)
