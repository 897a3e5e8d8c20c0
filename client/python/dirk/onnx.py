"""Exports a native policy to ONNX. docs/trainers.md describes the graph's inputs and its output."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike, NDArray

from . import errors, native, policy_files
from .policy import Policy

OPSET, IR_VERSION = 17, 8  # old enough for the runtimes that robots have
NORMALISED_LIMIT = 10  # as in client/policy/normaliser.h
EXPORTABLE = {"encoder": ("vector",), "history": ("present",), "head": ("gaussian", "categorical")}
FLOAT_MAX = float(np.finfo(np.float32).max)


class _Graph:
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


def _normalised_vectors(graph: _Graph, spec: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> str:
    """A value that is NaN, or that never varied in training, counts as its mean."""
    seen = {n: f for n, f in spec["observation"].items() if f["type"] == "vector" and f.get("policy") is not False}
    inputs = [graph.input(f"observation.{name}", np.float32, [int(field["size"])]) for name, field in seen.items()]
    values, spread = graph("Concat", *inputs, axis=1), tensors["input.spread"]
    scaled = graph("Div", graph("Sub", values, tensors["input.mean"]), np.where(spread == 0, 1, spread))
    ignored = graph("Or", graph("IsNaN", values), graph.constant(spread == 0, bool))
    return graph("Where", ignored, 0, graph("Clip", scaled, -NORMALISED_LIMIT, NORMALISED_LIMIT))


def _member(graph: _Graph, tensors: dict[str, NDArray[Any]], member: str, values: str) -> str:
    def dense(layer: str, inputs: str) -> str:
        return graph("Gemm", inputs, tensors[f"{member}.{layer}.weight"], tensors[f"{member}.{layer}.bias"])

    depth = 0
    while f"{member}.encoder.{depth}.weight" in tensors:
        values = graph("Tanh", dense(f"encoder.{depth}", values))
        depth += 1
    return dense("head", values)


def _bound(action: dict[str, Any], side: str, sign: int) -> Any:
    """Rounded inward, since 0.1 as a float32 is above 0.1."""
    given = action.get(side) or [None] * int(action["size"])
    exact = np.clip([sign * np.inf if value is None else value for value in given], -FLOAT_MAX, FLOAT_MAX)
    rounded = exact.astype(np.float32)
    return np.where(sign * (rounded - exact) > 0, np.nextafter(rounded, np.float32(-sign * FLOAT_MAX)), rounded)


def _refuse_unknown_parts(file: bytes) -> None:
    metadata = json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])["__metadata__"]
    for part, name in json.loads(metadata["architecture"]).items():
        if name not in EXPORTABLE.get(part, ()):
            raise errors.InvalidError(f"a policy whose {part} is {name} cannot be exported to ONNX")


def convert(file: bytes) -> bytes:
    """From a native policy's bytes to an ONNX model's."""
    info = Policy(file).info  # libdirk checks the file
    _refuse_unknown_parts(file)
    graph, tensors, action = _Graph(), safetensors.numpy.load(file), info["spec"]["action"]
    metadata = {f"dirk.{key}": value if isinstance(value, str) else json.dumps(value) for key, value in info.items()}
    inputs = _normalised_vectors(graph, info["spec"], tensors)
    members = sorted(name.removesuffix(".head.bias") for name in tensors if name.endswith(".head.bias"))
    outputs = [_member(graph, tensors, member, inputs) for member in members]
    if action["type"] == "discrete":
        chances = graph("Sum", *(graph("Softmax", logits, axis=1) for logits in outputs))
        return graph.encode(graph("ArgMax", chances, axis=1, keepdims=0), np.int64, [], metadata)
    mean = graph("Div", graph("Sum", *outputs), len(outputs))
    values = graph("Add", graph("Mul", mean, tensors["action.spread"]), tensors["action.mean"])
    clipped = graph("Min", graph("Max", values, _bound(action, "low", -1)), _bound(action, "high", 1))
    return graph.encode(clipped, np.float32, [int(action["size"])], metadata)


def export(policy: bytes | str | os.PathLike[str], output: str | os.PathLike[str]) -> Path:
    """Writes a native policy, given as bytes or a path, as an ONNX file."""
    if not isinstance(policy, bytes):
        if os.path.exists(output) and os.path.samefile(policy, output):
            raise errors.InvalidError(f"{output}: is the policy itself, so choose another output")
        policy = Path(policy).read_bytes()
    return policy_files.save(convert(policy), "onnx", output)


if __name__ == "__main__":
    try:
        export(*sys.argv[1:])
    except (errors.Error, OSError) as error:
        sys.exit(f"dirk: {error}")
