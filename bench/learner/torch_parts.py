"""A member of a dirk policy file as PyTorch modules, with its weights. docs/policy-file.md has the formulas."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

if TYPE_CHECKING:  # the linters run without PyTorch

    class Module:
        def __call__(self, *values: Any) -> Any: ...
        def parameters(self) -> Any: ...

else:
    Module = nn.Module

ATTENTION_HEADS = 4


class File:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            self.tensors = {name.removeprefix("member.0."): file.get_tensor(name) for name in file.keys()}
            self.learner = json.loads(file.metadata()["learner"])
            self.architecture = json.loads(file.metadata()["architecture"])
        self.steps = int(self.architecture.get("window", {}).get("steps", 1))

    def linear(self, name: str) -> Any:
        weight = self.tensors[f"{name}.weight"]
        layer = nn.Linear(*weight.shape)
        layer.load_state_dict({"weight": weight.T, "bias": self.tensors[f"{name}.bias"]})
        return layer

    def perceptron(self, name: str, depth: int) -> Any:
        return nn.Sequential(*(part for i in range(depth) for part in (self.linear(f"{name}.{i}"), nn.Tanh())))

    def tower(self, camera: int) -> Any:
        layers, channels = [], 3
        for i, outputs in enumerate(self.learner["channels"]):
            side, name = 3 if i else 4, f"camera.{camera}.{i}"
            weight = self.tensors[f"{name}.weight"].reshape(side, side, channels, outputs).permute(3, 2, 0, 1)
            layer = nn.Conv2d(channels, outputs, side, stride=2)
            layer.load_state_dict({"weight": weight, "bias": self.tensors[f"{name}.bias"]})
            layers += [layer, nn.ReLU(inplace=True)]
            channels = outputs
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class Vision(Module):
    def __init__(self, file: File) -> None:
        super().__init__()
        self.tower = file.tower(0)
        self.layers = file.perceptron("encoder", len(file.learner["hidden"]))

    def forward(self, inputs: Tensor, pixels: Tensor) -> Any:
        seen = self.tower(pixels.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1)
        return self.layers(torch.cat([inputs, seen], 1))


class Stack(Module):
    def __init__(self, file: File) -> None:
        super().__init__()
        self.layers = file.perceptron("history", 1)

    def forward(self, features: Tensor) -> Any:
        return self.layers(features.flatten(1))


class Lstm(Module):
    def __init__(self, file: File) -> None:
        super().__init__()
        width = file.learner["hidden"][-1]
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.lstm.load_state_dict(
            {
                "weight_ih_l0": file.tensors["history.0.weight"].T,
                "weight_hh_l0": file.tensors["history.0.recurrent"].T,
                "bias_ih_l0": file.tensors["history.0.bias"],
                "bias_hh_l0": torch.tensor([0.0, 1, 0, 0]).repeat_interleave(width),
            }
        )

    def forward(self, features: Tensor) -> Any:
        return self.lstm(features)[0][:, -1]


class Transformer(Module):
    """Like dirk's, it works out only the present step's token."""

    def __init__(self, file: File) -> None:
        super().__init__()
        self.positions = nn.Parameter(file.tensors["history.positions"].clone())
        self.query, self.pair, self.mix, self.expand, self.reduce = (
            file.linear(f"history.0.{role}") for role in ("query", "pair", "mix", "expand", "reduce")
        )

    def forward(self, features: Tensor) -> Any:
        rows, steps, width = features.shape
        tokens = features + self.positions
        normed = functional.layer_norm(tokens, [width])
        query = self.query(normed[:, -1]).view(rows, ATTENTION_HEADS, 1, -1)
        keys, values = self.pair(normed).view(rows, steps, 2, ATTENTION_HEADS, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, keys, values)
        mixed = tokens[:, -1] + self.mix(attended.reshape(rows, width))
        return mixed + self.reduce(self.expand(functional.layer_norm(mixed, [width])).relu())


HISTORIES = {"stack": Stack, "lstm": Lstm, "transformer": Transformer}


class Member(Module):
    def __init__(self, file: File, head: Any) -> None:
        super().__init__()
        cameras = "cameras" in file.architecture
        self.encoder = Vision(file) if cameras else file.perceptron("encoder", len(file.learner["hidden"]))
        self.history = HISTORIES[file.architecture["history"]](file) if file.steps > 1 else None
        self.head = head
