"""Building an ONNX graph whose inputs and output begin with a batch axis."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import errors, native

OPSET, IR_VERSION = 17, 8  # old enough for the runtimes that robots have


class Graph:
    def __init__(self) -> None:
        try:
            import onnx
        except ImportError:
            raise errors.NotFoundError(f"ONNX export needs a package: {sys.executable} -m pip install onnx") from None
        self._onnx = onnx
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def _describe(self, name: str, dtype: Any, shape: list[int]) -> Any:
        element = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._onnx.helper.make_tensor_value_info(name, element, ["batch", *shape])

    def input(self, name: str, dtype: Any, shape: list[int]) -> str:
        self._inputs.append(self._describe(name, dtype, shape))
        return name

    def constant(self, value: ArrayLike, dtype: Any = np.float32) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def __call__(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Adds a node. An input is the name of a value, or floats."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, self.constant([-1, *shape], np.int64))

    def to_float(self, value: str) -> str:
        return self("Cast", value, to=self._onnx.TensorProto.FLOAT)

    def encode(self, action: str, dtype: Any, shape: list[int], metadata: dict[str, str]) -> bytes:
        helper = self._onnx.helper
        nodes = [*self._nodes, helper.make_node("Identity", [action], ["action"])]
        graph = helper.make_graph(nodes, "policy", self._inputs, [self._describe("action", dtype, shape)])
        graph.initializer.extend(self._constants)
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        model.producer_name, model.producer_version = "dirk", native.version()
        helper.set_model_props(model, metadata)
        self._onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())
