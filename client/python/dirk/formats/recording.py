"""What every reader gives: a recording's steps in blocks of bounded size, with frames that are decoded only on demand.

The steps are read twice. survey.py checks them and infers the spec, and only then does stream.py send them.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .. import errors
from .files import listed

Array = NDArray[Any]
BLOCK_BYTES = 4 << 20
MAX_NAME_BYTES = 80  # leaves room for what segments and ids add
SOLE_FIELD = "state"
EVERY_STEP = "all"  # for --expert
INTERVENTIONS = (
    "intervention",
    "interventions",
    "is_intervention",
    "human_intervention",
    "intervened",
    "intervene_flag",
    "takeover",
    "is_takeover",
    "is_expert",
)


@dataclass
class Options:
    no_images: bool = False
    observation: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)  # more of `observation`
    action: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    expert: str | None = None
    reward: str | None = None
    fps: float | None = None
    mask: str | None = None
    channels: str | None = None
    max_gap: float | None = None


class Frames(NamedTuple):
    size: tuple[int, int]  # width, height
    encoded: Iterable[bytes | None]  # a JPEG or PNG a step, or None for the one before; it can be read once


@dataclass(eq=False)
class Episode:
    name: str  # goes into its id, so it must not depend on where its file is, or on the files beside that
    where: str  # for messages
    meta: dict[str, str] = field(default_factory=dict)
    success: bool | None = None  # may be set until its last block
    origin: dict[str, Any] = field(default_factory=dict)  # what dirk's own export said of it


@dataclass
class Steps:
    """Consecutive steps. An episode's blocks follow each other, and share one Episode."""

    episode: Episode
    action: Array
    observation: dict[str, Array | Frames]
    expert: Array | None = None  # None: every step
    reward: Array | None = None
    time: Array | None = None
    executed: Array | None = None  # where that is not the action


def identifier(text: str) -> str:
    return re.sub(r"^[-.:]|[^\w.:-]|\.(?=offsets$)", "_", text[-MAX_NAME_BYTES:], flags=re.ASCII) or "_"


def who_drove(keys: Iterable[str]) -> list[str]:
    """The keys that flag an expert's steps, such as complementary_info.is_intervention. The plainest is first."""
    return sorted((key for key in keys if re.split("[./]", key)[-1].lower() in INTERVENTIONS), key=len)


def unique(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


class Recording:
    """A reader fills this in, and may add to it while its steps are read."""

    steps: Callable[[], Iterator[Steps]]

    def __init__(self, title: str, where: object, options: Options, flags: Iterable[str] = ()) -> None:
        """`flags` are the options that the format takes, beside those that all take."""
        for name in {flag.name for flag in fields(options)} - {"no_images", "observation", "fps", *flags}:
            if getattr(options, name):
                raise errors.InvalidError(f"--{name.replace('_', '-')}: does not apply to {title}")
        self.title, self.where, self.options = title, where, options
        self.fps: float | None = None
        self.encoded_channels = "rgb"  # the order that its JPEGs and PNGs decode to
        self.action: dict[str, Any] = {}  # what the format declares of the action's spec
        if options.choices:
            self.action = {"type": "discrete", "names": options.choices}
        self.value_names: dict[str, list[str]] = {}  # by field
        self.hidden: set[str] = set()  # fields that are no observations
        self.spoiled: set[str] = set()  # those of them that cannot be stored
        self.origin: dict[str, Any] = {}  # what dirk's own export said: its "spec", and "fields" by key
        self._fields: dict[str, str | None] = {}
        self._unmet = dict.fromkeys(options.observation)
        self._notes: dict[str, dict[str, None]] = {}

    def name_field(self, key: str, name: str | None = None) -> str | None:
        """The field for one of the format's keys, or None if --observation passes over it."""
        if key not in self._fields:
            exported = self.origin.get("fields", {}).get(key)
            name = exported or name or key
            chosen = None if self.options.observation else name
            for item in self.options.observation:
                alias, _, source = item.rpartition("=")
                if source in (key, name):
                    chosen = alias or name
                    self._unmet.pop(item, None)
            self._fields[key] = chosen and unique(
                chosen if exported else identifier(chosen), [*filter(None, self._fields.values())]
            )
        return self._fields[key]

    def check_choice(self) -> None:
        if self._unmet and self._fields:  # a bag has topics to choose, and no keys
            raise errors.InvalidError(
                f"--observation: {self.where} has no {listed(self._unmet)}, only {listed(self._fields, 50)}"
            )

    def note(self, text: str, *items: str) -> None:
        """Notes with the same text become one, which lists their items."""
        self._notes.setdefault(text, {}).update(dict.fromkeys(items))

    def notes(self) -> list[str]:
        return [f"{text}: {listed(items)}" if items else text for text, items in self._notes.items()]
