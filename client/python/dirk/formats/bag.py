"""ROS 2 bags, sampled at one rate. A step holds each topic's latest message, and never one that arrived after it."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import errors
from . import bag_messages
from .bag_files import Bag, Message, Topic, find_bags
from .bag_signals import Choice, Signal, listen
from .files import listed, reading
from .recording import BLOCK_BYTES, EVERY_STEP, Array, Episode, Frames, Options, Recording, Steps, identifier, unique

Numbers = list[tuple[Signal, str]]  # each value's topic and path
PYTHON_FLOAT_BYTES = 32


def _listing(bag: Bag, topics: dict[str, Topic]) -> str:
    width = max(map(len, topics), default=0)
    lines = (f"\n  {name:{width}}  {topic.type}, {topic.messages} messages" for name, topic in topics.items())
    return f"The topics of {bag.where} are:{''.join(lines) or ' none'}"


def _value_names(numbers: Numbers) -> list[str]:
    """As short as keeps them apart: elbow, position.elbow, or joint_states.position.elbow."""
    paths = [path for _, path in numbers]
    joints = [path.partition(".")[2] if signal.by_joint else path for signal, path in numbers]
    whole = [f"{signal.topic.strip('/')}.{path}" for signal, path in numbers]
    return next((names for names in (joints, paths) if len(set(names)) == len(names)), whole)


class _Sampler:
    def __init__(self, recording: Recording, bag: Bag) -> None:
        self._recording, options, topics = recording, recording.options, bag.topics()
        if not options.action or not options.observation:
            raise errors.InvalidError(
                "a bag needs its topics named, as in --observation /joint_states,front=/camera/image_raw "
                f"--action /cmd_vel.linear.x,/cmd_vel.angular.z\n{_listing(bag, topics)}"
            )
        flag = "" if options.expert == EVERY_STEP else options.expert or ""
        given = {
            "action": options.action,
            "expert": [flag],
            "reward": [options.reward or ""],
            "seen": options.observation,
        }
        chosen = {role: [Choice.parse(text, topics) for text in texts if text] for role, texts in given.items()}
        self._check(bag, topics, [choice.topic for choices in chosen.values() for choice in choices])
        if options.no_images:
            chosen["seen"] = [one for one in chosen["seen"] if topics[one.topic].type not in bag_messages.IMAGE_TYPES]
        self._signals = listen(bag, topics, [choice.topic for choices in chosen.values() for choice in choices])
        self._needed = [self._signals[name] for name in {one.topic: 0 for one in chosen["action"] + chosen["seen"]}]
        for signal in self._signals.values():  # a flag or a reward may be published only when it changes
            signal.max_age_s = (options.max_gap or signal.max_age_s) if signal in self._needed else math.inf
        self._columns = {role: self._numbers(chosen[role]) for role in ("action", "expert", "reward") if chosen[role]}
        self._cameras: dict[str, Signal] = {}
        self._vectors: dict[str, Numbers] = {}
        self._add_fields(chosen["seen"])
        recording.action = {"type": "continuous", "names": _value_names(self._columns["action"])}
        recording.fps = self._fps = options.fps or self._slowest_rate()
        if others := [name for name in topics if name not in self._signals]:
            recording.note("Left out", *others)

    @staticmethod
    def _check(bag: Bag, topics: dict[str, Topic], names: list[str]) -> None:
        if missing := [name for name in names if name not in topics]:
            raise errors.InvalidError(f"there are no messages on {listed(missing)}. {_listing(bag, topics)}")

    def _numbers(self, choices: list[Choice]) -> Numbers:
        return [
            (self._signals[one.topic], path) for one in choices for path in self._signals[one.topic].choose(one.path)
        ]

    def _add_fields(self, choices: list[Choice]) -> None:
        recording = self._recording
        for name in dict.fromkeys(choice.name for choice in choices):
            group, field = (
                [choice for choice in choices if choice.name == name],
                unique(identifier(name), [*self._cameras, *self._vectors]),
            )
            if self._signals[group[0].topic].is_image and len(group) == 1:
                self._cameras[field] = self._signals[group[0].topic]
            else:
                self._vectors[field] = self._numbers(group)
                recording.value_names[field] = _value_names(self._vectors[field])
                if set(self._vectors[field]) & set(self._columns["action"]):
                    recording.note("Holds values of the action itself, which a policy will just copy", field)

    def _slowest_rate(self) -> float:
        """Of the action and the cameras. Without cameras the quickest vector counts, and not a battery's level."""
        vectors = sorted(
            (signal for each in self._vectors.values() for signal, _ in each), key=lambda one: one.period_s
        )
        setters = [*(signal for signal, _ in self._columns["action"]), *(self._cameras.values() or vectors[:1])]
        timed = [signal for signal in setters if signal.period_s < math.inf]
        if not timed:
            raise errors.InvalidError(f"{self._recording.where}: has too few messages to tell a rate; give --fps")
        slowest = max(timed, key=lambda signal: signal.period_s)
        rate = 1 / slowest.period_s
        fps = round(rate) if rate >= 2 else float(f"{rate:.2g}")
        self._recording.note(
            f"Sampled {fps} times a second, as {slowest.topic} is the slowest; --fps gives another rate"
        )
        return fps

    def _ticks(self, bag: Bag) -> Iterator[tuple[int, int]]:
        """Each step's number in its episode, and its time. The signals hold what had arrived by then."""
        start_ns: int | None = None
        step = last_ns = 0
        pauses: dict[str, None] = {}
        patience_ns = min(signal.max_age_s for signal in self._needed) * 1e9

        def due(before_ns: int) -> Iterator[tuple[int, int]]:
            nonlocal start_ns, step
            if start_ns is None and all(signal.is_fresh(last_ns) for signal in self._needed):
                start_ns, step = last_ns, 0
            while start_ns is not None and (now_ns := start_ns + round(step * 1e9 / self._fps)) < before_ns:
                paused = now_ns > last_ns and before_ns - last_ns > patience_ns  # so the last step is not repeated
                if stale := [one.topic for one in self._needed if not one.is_fresh(before_ns if paused else now_ns)]:
                    pauses.update(dict.fromkeys(stale))
                    start_ns = None
                else:
                    yield step, now_ns - start_ns
                    step += 1

        for signal in self._signals.values():
            signal.reset()
        for message in bag.messages(list(self._signals)):
            if message.time_ns > last_ns:
                yield from due(message.time_ns)
            self._signals[message.topic].add(message)
            last_ns = message.time_ns
        yield from due(last_ns + 1)
        for topic in pauses:
            limit = f"{topic} for {self._signals[topic].max_age_s:.3g} s"
            self._recording.note("Episodes end, and time is left out, where a topic is silent (see --max-gap)", limit)
        if start_ns is None and not pauses:
            self._recording.note(
                "Left out, as its topics never all have recent messages (see --max-gap)", str(bag.where)
            )

    def _frames(self, signal: Signal, messages: list[Message | None], sizes: dict[str, tuple[int, int]]) -> Frames:
        def encoded() -> Iterator[bytes | None]:
            for message in messages:
                with reading(signal.topic):
                    yield message and bag_messages.picture(message.decode())

        for message in filter(None, messages):
            with reading(f"{signal.topic}: the message at {message.time_ns / 1e9:.3f} s"):
                size = bag_messages.picture_size(message.decode())
                if sizes.setdefault(signal.topic, size) != size:
                    raise ValueError("has another size than those before it")
        return Frames(sizes[signal.topic], encoded())

    def steps(self, bag: Bag) -> Iterator[Steps]:
        self._check(bag, bag.topics(), [signal.topic for signal in self._needed])
        layouts = {**self._columns, **{f"observation.{name}": numbers for name, numbers in self._vectors.items()}}
        step_bytes = PYTHON_FLOAT_BYTES * (1 + sum(map(len, layouts.values())))
        episode, episodes, held_bytes = Episode("", ""), 0, 0
        held: dict[str, list[list[float]]] = {}
        pictures: dict[str, list[Message | None]] = {}
        shown: dict[str, Message | None] = {}
        sizes: dict[str, tuple[int, int]] = {}

        def block() -> Steps:
            arrays = {key: np.array(held.pop(key)) for key in list(held)}
            seen: dict[str, Array | Frames] = {name: arrays.pop(f"observation.{name}") for name in self._vectors}
            seen |= {name: self._frames(signal, pictures.pop(name), sizes) for name, signal in self._cameras.items()}
            return Steps(episode, observation=seen, **arrays)

        for step, time_ns in self._ticks(bag):
            if held and (step == 0 or held_bytes >= BLOCK_BYTES):
                yield block()
                held_bytes = 0
            if step == 0:
                episode = Episode(f"episode_{episodes}", f"{bag.where}: episode {episodes}")
                episodes, shown = episodes + 1, {}
            for signal in self._signals.values():
                signal.update()
            held.setdefault("time", []).append([time_ns / 1e9])
            for key, numbers in layouts.items():  # only a flag or a reward can be unknown yet
                held.setdefault(key, []).append([signal.values.get(path, 0.0) for signal, path in numbers])
            for name, signal in self._cameras.items():
                new = None if signal.latest is shown.get(name) else signal.latest
                pictures.setdefault(name, []).append(new)
                shown[name], held_bytes = signal.latest, held_bytes + (len(new.data) if new else 0)
            held_bytes += step_bytes
        if held:
            yield block()
        for signal in (signal for signal in self._signals.values() if signal.strangers):
            self._recording.note(
                f"Left out, as the first messages on {signal.topic} lack them", *sorted(signal.strangers)
            )


def read(path: Path, options: Options) -> Recording:
    recording = Recording("ROS 2 MCAP", path, options, ("action", "expert", "reward", "max_gap"))
    bags = find_bags(path)
    sampler = _Sampler(recording, bags[0])
    recording.steps = lambda: (block for bag in bags for block in sampler.steps(bag))
    return recording
