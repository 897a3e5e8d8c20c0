"""torch_clone POLICY ROWS UPDATES: trains a policy's net anew in PyTorch, and prints its actions for the asked rows.

It takes the policy's shape and settings, but none of its numbers: weights start as PyTorch starts them.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from learner.torch_heads import load_head
from learner.torch_parts import File, Member

RAMP_UPDATES = 50


class Scale:
    def __init__(self, rows: Any) -> None:
        self.mean, self.spread = rows.mean(0), ((rows - rows.mean(0)) ** 2).mean(0).sqrt()

    def __call__(self, values: Any) -> Any:
        return torch.where(self.spread > 0, (values - self.mean) / self.spread, 0)


def augment(pictures: Any, shift: int, brightness: float) -> Any:
    rows, height, width, _ = pictures.shape
    down, right = (
        (torch.arange(side) + torch.randint(-shift, shift + 1, (rows, 1))).clip(0, side - 1) for side in (height, width)
    )
    moved = pictures[torch.arange(rows)[:, None, None], down[:, :, None], right[:, None, :]]
    return (moved * torch.empty(rows, 1, 1, 1).uniform_(1 - brightness, 1 + brightness)).clip(max=255)


def predict(member: Any, inputs: Any, pictures: Any) -> Any:
    return member.head(member.encoder(inputs.clip(-10, 10), pictures / 64 - 2))


def train(member: Any, learner: Any, updates: int, inputs: Any, pictures: Any, targets: Any, bounds: Any) -> None:
    for layer in member.modules():
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()
    rate, decay, (low, high) = learner["learning_rate"], learner["weight_decay"], bounds
    optimiser = torch.optim.AdamW(member.parameters(), rate, (0.9, 0.99), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: (1 + math.cos(math.pi * done / updates)) / 2 * min((done + 1) / RAMP_UPDATES, 1)
    )
    for _ in range(updates):
        rows = torch.randint(len(targets), (learner["batch"],))
        miss = predict(member, inputs[rows], augment(pictures[rows], **learner["augment"])) - targets[rows]
        beyond = (targets[rows] >= high) & (miss > 0) | (targets[rows] <= low) & (miss < 0)
        optimiser.zero_grad()
        miss.masked_fill(beyond, 0).square().mean().backward()
        optimiser.step()
        schedule.step()


def main() -> None:
    file, updates = File(Path(sys.argv[1])), int(sys.argv[3])
    data = {name: torch.from_numpy(values) for name, values in np.load(sys.argv[2]).items()}
    torch.manual_seed(file.learner["seed"])
    torch.set_num_threads(1)
    inputs, actions = Scale(data["inputs"]), Scale(data["actions"])
    low, high = data["low"].float(), data["high"].float()
    rows, answers = (inputs(data["inputs"]), data["pictures"], actions(data["actions"])), []
    for _ in range(file.learner["members"]):
        member = Member(file, load_head(file))
        train(member, file.learner, updates, *rows, (actions(low), actions(high)))
        with torch.inference_mode():
            answers.append(predict(member, inputs(data["asked_inputs"]), data["asked_pictures"]))
    print(json.dumps((torch.stack(answers).mean(0) * actions.spread + actions.mean).clip(low, high).tolist()))


if __name__ == "__main__":
    main()
