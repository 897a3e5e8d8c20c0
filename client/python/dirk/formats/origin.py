"""What dirk's exports say beyond their format, as JSON, so that importing one restores the task and who labeled."""

import json
from typing import Any

from .recording import Episode, Recording

KEY = "dirk"  # of the attribute, column or entry that holds it
EXECUTED = "executed_action"


def restore_task(recording: Recording, text: Any) -> None:
    if text:
        recording.origin = json.loads(text)
        action = recording.origin["spec"]["action"]
        recording.action = action if action["type"] == "discrete" else {"type": "continuous"}


def restore_episode(episode: Episode, text: Any) -> None:
    if text:
        episode.origin = json.loads(text)
        episode.meta, episode.success = episode.origin["meta"], episode.origin["success"]


def has_rewards(episode: Episode) -> bool:
    """False where the export wrote zeros because its format demands rewards."""
    return bool(episode.origin.get("rewards", True))
