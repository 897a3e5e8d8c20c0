"""Training and acting in eager PyTorch. It is spared dirk's weighted draws, augmentation, normalising and checks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import dirk

from .cases import ACTIONS, INPUTS, Case
from .torch_heads import load_head
from .torch_parts import File, Member

COMPARED_DRAWS = 600


def frame_shape(case: Case) -> tuple[int, ...] | None:
    front = case.observation.get("front")
    return (front["height"], front["width"], 3) if front else None


def trainer(case: Case, path: Path) -> Callable[[], None]:
    """Returns a function that makes one update."""
    file = File(path)
    member, shape = Member(file, load_head(file)), frame_shape(case)
    optimiser = torch.optim.AdamW(member.parameters(), 1e-3, (0.9, 0.99), weight_decay=0.1, fused=True)
    inputs = torch.randn(case.rows, INPUTS)
    targets = torch.sin(inputs[:, :1] + torch.arange(ACTIONS * file.architecture.get("chunk", {}).get("steps", 1)))
    if case.discrete:
        targets = targets.argmax(1)
    frames = torch.randint(256, (case.rows, *shape), dtype=torch.uint8) if shape else None
    window = torch.arange(1 - file.steps, 1)

    def update() -> None:
        rows = torch.randint(file.steps - 1, case.rows, (case.batch,))
        if frames is not None:
            summary = member.encoder(inputs[rows], frames.index_select(0, rows).float().div_(64).sub_(2))
        elif member.history:
            summary = member.history(member.encoder(inputs[rows[:, None] + window]))
        else:
            summary = member.encoder(inputs[rows])
        optimiser.zero_grad()
        member.head.loss(summary, targets[rows]).backward()
        optimiser.step()

    return update


class Actor:
    """Keeps the earlier steps' features, as dirk does. Call it in inference mode, with tensors."""

    def __init__(self, path: Path) -> None:
        self.file = File(path)
        self.member = Member(self.file, load_head(self.file))
        self.window: Any = None

    def __call__(self, inputs: Any, frame: Any = None) -> Any:
        member = self.member
        features = member.encoder(inputs) if frame is None else member.encoder(inputs, frame.float().div_(64).sub_(2))
        if member.history is None:
            return member.head(features)
        if self.window is None:
            self.window = features.expand(self.file.steps, -1)
        self.window = torch.cat([self.window[1:], features])
        return member.head(member.history(self.window[None]))


def observe(case: Case) -> list[Any]:
    shape = frame_shape(case)
    return [torch.randn(1, INPUTS), *([torch.randint(256, (1, *shape), dtype=torch.uint8)] if shape else [])]


def check_same_model(case: Case, path: Path) -> None:
    """Holds the peer to dirk's actions through an episode, or to their mean and spread where the head samples."""
    actor, policy = Actor(path), dirk.Policy(path)
    numbers, samples = actor.file.tensors, actor.member.head.samples

    def act_twice(inputs: Any, *frame: Any) -> tuple[Any, Any]:
        ours = policy.act({"state": inputs[0].numpy(), "front": frame[0][0].numpy() if frame else None})
        with torch.inference_mode():
            plan = actor(((inputs - numbers["input.mean"]) / numbers["input.spread"]).clip(-10, 10), *frame)
        if case.discrete:
            return ours, plan.item()
        return ours, (plan[0, :ACTIONS] * numbers["action.spread"] + numbers["action.mean"]).clip(-1, 1).numpy()

    if samples:
        observation = observe(case)
        ours, theirs = np.array([act_twice(*observation) for _ in range(COMPARED_DRAWS)]).swapaxes(0, 1)
        tolerance = 1e-3 + 0.3 * max(ours.std(0).max(), theirs.std(0).max())
        for measure in (np.mean, np.std):
            np.testing.assert_allclose(measure(ours, 0), measure(theirs, 0), atol=tolerance, err_msg=case.name)
    for _ in range(0 if samples or actor.file.learner["members"] > 1 else 12):
        ours, theirs = act_twice(*observe(case))
        np.testing.assert_allclose(ours, theirs, atol=1e-4, err_msg=f"{case.name}: the two models differ")
