"""What the flags choose from a bag's topics, and each topic's latest values as the messages come."""

import itertools
import math
import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from .. import errors
from . import bag_messages
from .bag_files import Bag, Message, Topic
from .files import listed, reading

SAMPLE_MESSAGES = 200  # of each topic, for its rate and its joints
MIN_GAP_S = 0.5
GAP_PERIODS = 3
MAX_UNDECODED = 1000


class Choice(NamedTuple):
    """[NAME=]TOPIC[.FIELD]: a topic's name has no dots."""

    name: str
    topic: str
    path: str

    @staticmethod
    def parse(text: str, topics: dict[str, Topic]) -> "Choice":
        name, _, source = text.rpartition("=")
        topic, _, path = re.sub(r"\[(\d+)\]", r".\1", source).partition(".")
        spelled = next((known for known in topics if known.strip("/") == topic.strip("/")), topic)
        return Choice(name or topic.strip("/").replace("/", "."), spelled, path)


class Signal:
    def __init__(self, topic: str, kind: str) -> None:
        self.topic, self.kind = topic, kind
        self.is_image = kind in bag_messages.IMAGE_TYPES
        self.by_joint = kind in bag_messages.JOINT_TYPES  # a message may then hold only some of the values
        self.period_s = math.inf
        self.max_age_s = math.inf
        self.known: dict[str, None] = {}  # the paths of its numbers
        self.wanted: set[str] = set()
        self.strangers: set[str] = set()  # paths that the first messages did not have
        self.reset()

    def reset(self) -> None:
        self.latest: Message | None = None
        self._undecoded: list[Message] = []
        self.values: dict[str, float] = {}
        self._times_ns: dict[str, int] = {}

    def choose(self, path: str) -> list[str]:
        parts = [path] if path else bag_messages.USUAL_PARTS.get(self.kind, [""])
        found = [key for part in parts for key in self.known if not part or f"{key}.".startswith(f"{part}.")]
        if not found:
            raise errors.InvalidError(
                f"{self.topic}: has no numbers{f' under {parts[0]}' if parts[0] else ''}. "
                f"Its numbers are: {listed((f'{self.topic}.{key}' for key in self.known), 40) or 'none'}"
            )
        self.wanted.update(found)
        return found

    def add(self, message: Message) -> None:
        self.latest = message
        if not self.by_joint:
            self._undecoded.clear()
        if not self.is_image:
            self._undecoded.append(message)
        if len(self._undecoded) > MAX_UNDECODED:
            self.update()

    def update(self) -> None:
        """Brings `values` up to date, decoding from the newest message back."""
        missing = set(self.wanted if self._undecoded else ())
        while self._undecoded and missing:
            message = self._undecoded.pop()
            with reading(self.topic):
                values = bag_messages.numbers(self.kind, message.decode())
            self.strangers |= values.keys() - self.known.keys()
            for key in missing & values.keys():
                self.values[key], self._times_ns[key] = values[key], message.time_ns
            missing -= values.keys()
            if missing and not self.by_joint:
                raise errors.InvalidError(
                    f"{self.topic}: the message at {message.time_ns / 1e9:.3f} s lacks {listed(sorted(missing), 4)}"
                )
        self._undecoded.clear()

    def is_fresh(self, now_ns: int) -> bool:
        if self.latest is None or now_ns - self.latest.time_ns > self.max_age_s * 1e9:
            return False
        self.update()
        if not self.by_joint:
            return True
        return len(self.values) == len(self.wanted) and now_ns - min(self._times_ns.values()) <= self.max_age_s * 1e9


def listen(bag: Bag, topics: dict[str, Topic], names: Sequence[str]) -> dict[str, Signal]:
    """Learns each topic's rate and numbers from its first messages."""
    signals = {name: Signal(name, topics[name].type) for name in names}
    times_ns: dict[str, dict[str, list[int]]] = {name: {} for name in signals}
    remaining = {name: min(topics[name].messages, SAMPLE_MESSAGES) for name in signals}
    for message in bag.messages(list(signals)):
        signal = signals[message.topic]
        if not remaining[message.topic]:
            continue
        keys = [""]
        if signal.by_joint or not (signal.is_image or signal.known):
            with reading(f"{bag.where}: {message.topic}"):
                found = bag_messages.numbers(signal.kind, message.decode())
            signal.known |= dict.fromkeys(found)
            keys = list(found) if signal.by_joint else keys
        for key in keys:
            times_ns[message.topic].setdefault(key, []).append(message.time_ns)
        remaining[message.topic] -= 1
        if not any(remaining.values()):
            break
    for name, signal in signals.items():
        gaps = [[b - a for a, b in itertools.pairwise(times) if b > a] for times in times_ns[name].values()]
        signal.period_s = max((_usual(each) / 1e9 for each in gaps if each), default=math.inf)
        signal.max_age_s = max(MIN_GAP_S, GAP_PERIODS * signal.period_s)
    return signals


def _usual(gaps_ns: list[int]) -> float:
    """The mean, since messages arrive in bursts, but without the pauses."""
    pause_ns = max(MIN_GAP_S * 1e9, GAP_PERIODS * statistics.median(gaps_ns))
    return statistics.fmean(gap for gap in gaps_ns if gap <= pause_ns)
