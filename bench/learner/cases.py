"""The models that are measured, and their targets."""

from dataclasses import dataclass, field
from typing import Any

INPUTS, ACTIONS = 17, 6
STATE = {"state": {"type": "vector", "size": INPUTS}}


@dataclass(frozen=True)
class Case:
    """Targets are how many times faster than PyTorch dirk must be. None leaves the row out."""

    name: str
    learner: dict[str, Any]
    training: float | None = 2
    acting: float | None = 5
    observation: dict[str, Any] = field(default_factory=lambda: dict(STATE))
    jax: bool = False
    rows: int = 20_000
    discrete: bool = False

    @property
    def spec(self) -> dict[str, Any]:
        action = {"type": "continuous", "size": ACTIONS, "low": [-1] * ACTIONS, "high": [1] * ACTIONS}
        if self.discrete:
            action = {"type": "discrete", "names": [f"choice-{index}" for index in range(ACTIONS)]}
        return {"observation": self.observation, "action": action, "learner": {"members": 1} | self.learner}

    @property
    def batch(self) -> int:
        return int(self.learner.get("batch", 32))


def camera(width: int, height: int, name: str, batch: int) -> Case:
    observation = STATE | {"front": {"type": "image", "width": width, "height": height}}
    return Case(name, {"batch": batch}, 1.3, 2, observation, rows=500)


def history(model: str) -> Case:
    return Case(f"{model} over 8 steps", {"history": {"steps": 8, "model": model}})


def head(name: str) -> Case:
    return Case(f"The {name} head", {"head": name})


DEFAULT = Case("The default five nets, against one", {"members": 5}, training=None, acting=4)
CASES = [
    Case("2x64, batch 32", {}, 20, None, jax=True),
    Case("2x64, batch 256", {"batch": 256}, 5, None, jax=True),
    Case("2x256, batch 256", {"batch": 256, "hidden": [256, 256]}, 2, None, jax=True),
    DEFAULT,
    camera(64, 36, "A 64x36 camera, batch 32", 32),
    camera(64, 64, "A 64x64 camera, batch 64", 64),
    history("stack"),
    history("lstm"),
    history("transformer"),
    Case("The categorical head", {}, discrete=True),
    *map(head, ["mixture", "latent", "diffusion", "autoregressive"]),
]
