"""What each feature in a LeRobot dataset's info.json is to dirk."""

import re
from collections.abc import Sequence
from typing import Any

from .. import errors
from . import origin
from .columns import LEFT_OUT_DEPTH
from .files import listed
from .recording import EVERY_STEP, Recording, who_drove

BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index", "next.done", "next.truncated")
FUTURE = ("next.", "next_")  # what a robot cannot know yet
DTYPES = r"[a-z][a-z0-9_\[\]]*"
REWARDS, SUCCESSES = ("next.reward", "reward"), ("next.success", "success", "is_success")


def field_name(key: str) -> str:
    """observation.state is the field state, and observation.images.front the field front."""
    for prefix in ("observation.images.", "observation.image.", "observation."):
        if key.startswith(prefix):
            return key.removeprefix(prefix)
    return key


def _value_names(names: Any) -> list[Any]:
    """They come as a list, as lists in a list, as lists under keys such as "motors", or as keys with their indexes."""
    if isinstance(names, dict):
        indexed = all(isinstance(index, int) for index in names.values())
        return sorted(names, key=names.__getitem__) if indexed else _value_names(list(names.values()))
    if isinstance(names, list):
        return [name for part in names for name in _value_names(part)]
    return [] if names is None else [names]


class Features:
    def __init__(self, recording: Recording, declared: dict[str, dict[str, Any]]) -> None:
        self._recording, self._declared = recording, declared
        options = recording.options
        self.action = self._named("--action", options.action) or self._usual_action()
        flags = who_drove(declared)
        expert = None if options.expert == EVERY_STEP else self._one("--expert", options.expert, flags)
        self.success = self._one("", None, SUCCESSES)
        self.others = {  # keys, by the attribute of Steps
            "expert": expert,
            "reward": self._one("--reward", options.reward, REWARDS),
            "time": self._one("", None, ["time", "timestamp"] if recording.origin else ["timestamp"]),
            "executed": self._one("", None, [origin.EXECUTED]) if recording.origin else None,
        }
        names = [self._names(key) for key in self.action]
        if len(names) > 1:
            each = zip(self.action, names, strict=True)
            names = [[f"{key.partition('.')[2] or key}.{name}" for name in part] for key, part in each]
            recording.note("The action is these side by side; --action chooses others", *self.action)
        recording.action = {"names": [name for part in names for name in part]} | recording.action
        self.videos: dict[str, str] = {}  # fields, by key
        self.images: dict[str, str] = {}
        self.arrays: dict[str, str] = {}
        used = {*BOOKKEEPING, *flags, *self.action, *self.others.values(), self.success}
        for key in declared:
            if key not in used or key in options.observation:
                self._add_field(key)

    def _named(self, flag: str, keys: Sequence[str]) -> list[str]:
        if unknown := [key for key in keys if key not in self._declared]:
            raise errors.InvalidError(
                f"{flag}: {self._recording.where} has no {listed(unknown)}, only {listed(self._declared, 50)}"
            )
        return list(keys)

    def _one(self, flag: str, chosen: str | None, usual: Sequence[str]) -> str | None:
        return self._named(flag, [chosen])[0] if chosen else next((key for key in usual if key in self._declared), None)

    def _usual_action(self) -> list[str]:
        whole: list[str] = [key for key in ("action", "actions") if key in self._declared]
        keys = whole[:1] or [key for key in self._declared if key.startswith(("action.", "actions."))]
        if not keys:
            raise errors.InvalidError(
                f"{self._recording.where}: has no action; name it with --action, among {listed(self._declared, 50)}"
            )
        return keys

    def _names(self, key: str) -> list[Any]:
        return _value_names(self._declared[key].get("names"))

    def _add_field(self, key: str) -> None:
        recording, feature = self._recording, self._declared[key]
        if not re.fullmatch(DTYPES, str(feature.get("dtype"))):
            raise errors.InvalidError(
                f"{recording.where}/meta/info.json: {key} has the unknown dtype {feature.get('dtype')!r}"
            )
        visual = feature["dtype"] in ("video", "image")
        name = recording.name_field(key, field_name(key))
        if name is None or (visual and recording.options.no_images):
            return
        details = {**(feature.get("info") or {}), **(feature.get("video_info") or {})}
        if details.get("video.is_depth_map") or details.get("is_depth_map"):
            recording.note(LEFT_OUT_DEPTH, name)
        elif visual:
            (self.videos if feature["dtype"] == "video" else self.images)[key] = name
            if key.startswith(FUTURE):
                recording.hidden.add(name)
        elif not feature["dtype"].startswith(("float", "double", "int", "uint", "bool")):
            recording.note("Left out, as they are not numbers", name)
        else:
            self.arrays[key] = name
            recording.value_names[name] = self._names(key)
            prefixed = any(other.startswith("observation.") and "state" in other for other in self._declared)
            if not key.startswith("observation") and (prefixed or key.startswith(FUTURE) or "state" not in key):
                recording.hidden.add(name)
