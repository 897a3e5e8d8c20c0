"""Trains the image policy of model.py for every task whose learner.worker is "pytorch", on a GPU if there is one.

pip install '.[torch]'
build/dirkd &
python examples/pytorch/trainer.py &
python examples/pytorch/robot.py
"""

from pathlib import Path

import safetensors.torch
import torch
from model import DEVICE, Policy
from torch.utils.data import DataLoader, WeightedRandomSampler

import dirk
import dirk.torch

BATCH = 32


def load(dataset: dirk.torch.Dataset, file: Path | None) -> Policy:
    policy = Policy(dataset.spec["action"]["size"])
    if file:
        policy.load_state_dict(safetensors.torch.load_file(file))
    policy.to(DEVICE)
    return policy


def train(dataset: dirk.torch.Dataset, previous: Path | None) -> bytes:
    torch.manual_seed(dataset.options.get("seed", 0))
    updates = dataset.options.get("updates", 300)
    policy = load(dataset, previous)
    optimiser = torch.optim.AdamW(policy.parameters(), 0.005)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    sampler = WeightedRandomSampler(dataset.rows["weight"].tolist(), updates * BATCH)
    print(f"training on {len(dataset)} rows, on the {DEVICE.type}, {'warm' if previous else 'from scratch'}")
    for update, batch in enumerate(DataLoader(dataset, BATCH, sampler=sampler), 1):
        loss = (policy(batch["observation.camera"]) - batch["action"].to(DEVICE)).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        dirk.report(update / updates, loss=loss.item())
    return bytes(safetensors.torch.save(policy.cpu().state_dict()))


def embed(states: dirk.torch.Dataset, current: Path | None) -> torch.Tensor | None:
    """Optional: with it, the expert is asked about the states that look new to this policy."""
    if current is None:
        return None
    policy = load(states, current)
    with torch.no_grad():
        return torch.cat([policy.embed(batch["observation.camera"]) for batch in DataLoader(states, 256)])


if __name__ == "__main__":
    dirk.torch.work(train, embed=embed, kind="pytorch", format="keypoints")
