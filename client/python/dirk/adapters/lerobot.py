"""A LeRobot robot's control loop: the policy drives, and a leader arm demonstrates or takes over."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .. import errors, values
from ..task import Task
from .episodes import Episodes, PolicyLoader

STATE_FIELD = "state"


class Follower(Protocol):
    """What is used of lerobot.robots.Robot."""

    @property
    def observation_features(self) -> Mapping[str, Any]: ...
    @property
    def action_features(self) -> Mapping[str, Any]: ...
    def get_observation(self) -> Mapping[str, Any]: ...
    def send_action(self, action: dict[str, float]) -> Mapping[str, float]: ...


class Leader(Protocol):
    """What is used of lerobot.teleoperators.Teleoperator."""

    def get_action(self) -> Mapping[str, float]: ...


@dataclass(frozen=True)
class Episode:
    steps: int
    expert_steps: int  # each is a label
    success: bool | None
    policy: int | None  # None for a demonstration
    rollout: str | None  # None if it was discarded


def spec(follower: Follower, fps: float = 30, **settings: Any) -> dict[str, Any]:
    """What `dirk import` makes of a dataset that this robot recorded. `settings` are further keys, such as `loop`."""
    features, actions = follower.observation_features, list(follower.action_features)
    joints = [key for key, kind in features.items() if kind is float]
    fields: dict[str, Any] = {STATE_FIELD: {"type": "vector", "size": len(joints), "names": joints}} if joints else {}
    for key, shape in features.items():
        if isinstance(shape, tuple):
            fields[key] = {"type": "image", "width": shape[1], "height": shape[0]}
    action = {"type": "continuous", "size": len(actions), "names": actions}
    return {"observation": fields, "action": action, "fps": fps, **settings}


def _match(what: str, names: Sequence[str] | None, rename: Mapping[str, str], keys: Sequence[str]) -> list[str]:
    """The robot's key for each of the task's values. They are never paired by position, which could swap joints."""
    matched = [rename.get(name, name) for name in names or ()]
    if not matched or not set(matched) <= set(keys):
        raise errors.InvalidError(
            f"{what}: the task has the names {matched}, and the robot has {list(keys)}; `rename` maps one to the other"
        )
    return matched


class Loop:
    """Runs episodes at the task's `fps`, on a connected robot. `options` go to `Task.robot`.

    `events` is asked at each step, and is by default the leader's `get_teleop_events`. Its keys are LeRobot's
    TeleopEvents or their values. At a takeover the arm takes `blend` seconds to come to the leader's position.
    """

    def __init__(
        self,
        task: Task,
        follower: Follower,
        leader: Leader | None = None,
        *,
        events: Callable[[], Mapping[Any, Any]] | None = None,
        blend: float = 0.5,
        rename: Mapping[str, str] | None = None,
        load_policy: PolicyLoader | None = None,
        expert_name: str | None = None,
        **options: Any,
    ) -> None:
        self._follower, self._leader, self._blend_s = follower, leader, blend
        self._events = events or getattr(leader, "get_teleop_events", dict)
        self.robot = task.robot(**options)
        self._episodes = Episodes(self.robot, load_policy, expert_name)
        try:
            self._fit(self.robot.spec, rename or {})
        except errors.InvalidError:
            self.robot.close()
            raise

    def _fit(self, task: values.Spec, rename: Mapping[str, str]) -> None:
        own = self._follower.observation_features
        self._actions = _match("action", task["action"].get("names"), rename, list(self._follower.action_features))
        self._cameras: dict[str, str] = {}
        self._vectors: dict[str, list[str]] = {}
        for field, about in task["observation"].items():
            image = values.is_image(task, field)
            names = [field] if image else about.get("names")
            keys = [key for key, kind in own.items() if isinstance(kind, tuple) == image]
            try:
                matched = _match(f"observation.{field}", names, rename, keys)
            except errors.InvalidError:
                if about.get("optional"):
                    continue
                raise
            if not image:
                self._vectors[field] = matched
            elif own[matched[0]] == (about["height"], about["width"], 3):
                self._cameras[field] = matched[0]
            else:
                raise errors.InvalidError(
                    f"observation.{field}: the task has {about['width']} x {about['height']} pixels, "
                    f"and the camera's shape is {own[matched[0]]}"
                )

    def _observe(self) -> dict[str, Any]:
        seen = self._follower.get_observation()
        vectors = {field: [seen[key] for key in keys] for field, keys in self._vectors.items()}
        return vectors | {field: seen[key] for field, key in self._cameras.items()}

    def _lead(self, start: Sequence[float] | None, share: float) -> list[float]:
        """The leader's action. Positions are only this share of the way to it from `start`."""
        if self._leader is None:
            raise errors.InvalidError("a demonstration or a takeover needs a leader")
        given = self._leader.get_action()
        target = [float(given[key]) for key in self._actions]
        if start is None or share >= 1:
            return target
        pairs = zip(self._actions, start, target, strict=True)
        return [old + share * (new - old) if key.endswith(".pos") else new for key, old, new in pairs]

    def _steps(self, seconds: float, demonstration: bool) -> tuple[int, int, dict[str, Any]]:
        """Returns the steps, the expert's, and the last events."""
        fps, episodes = self.robot.spec.get("fps", 20), self._episodes
        blend_steps = math.ceil(self._blend_s * fps)
        steps = expert_steps = led_steps = 0
        left_at: list[float] | None = None  # by the policy
        events: dict[str, Any] = {}
        while steps < seconds * fps:
            end_s = time.monotonic() + 1 / fps
            events = {getattr(key, "value", key): value for key, value in self._events().items()}
            if any(events.get(key) for key in ("success", "failure", "rerecord_episode", "terminate_episode")):
                break
            fields = self._observe()
            meant = [] if demonstration else episodes.act(fields)  # during a takeover too, for the policy's history
            led_steps = led_steps + 1 if demonstration or events.get("is_intervention") else 0
            if led_steps:
                meant = self._lead(left_at, led_steps / (blend_steps + 1))
            sent = self._follower.send_action(dict(zip(self._actions, meant, strict=True)))
            executed = [sent.get(key, value) for key, value in zip(self._actions, meant, strict=True)]
            left_at = left_at if led_steps else executed
            expert = led_steps > (blend_steps if left_at else 0)  # the way to the leader is nobody's advice
            episodes.record(fields, executed, expert=expert, meant=meant if expert and meant != executed else None)
            steps, expert_steps = steps + 1, expert_steps + expert
            time.sleep(max(end_s - time.monotonic(), 0))
        return steps, expert_steps, events

    def _episode(self, seconds: float, demonstration: bool, meta: Mapping[str, str] | None) -> Episode:
        try:
            self._episodes.begin(meta, with_policy=not demonstration)
            steps, expert_steps, events = self._steps(seconds, demonstration)
        except BaseException:  # Ctrl-C or a loose cable: what came before it may be unrepeatable
            self._episodes.finish()
            raise
        success = True if events.get("success") else False if events.get("failure") else None
        if events.get("rerecord_episode"):
            self._episodes.discard()
        policy = None if demonstration else self.robot.policy
        return Episode(steps, expert_steps, success, policy, self._episodes.finish(success))

    def demonstrate(self, seconds: float = math.inf, *, meta: Mapping[str, str] | None = None) -> Episode:
        """The leader drives, until the time is up or an event ends the episode. Each step is a label."""
        return self._episode(seconds, True, meta)

    def run(self, seconds: float = math.inf, *, meta: Mapping[str, str] | None = None) -> Episode:
        """The policy drives, and the leader while `is_intervention` holds. The leader's steps are labels."""
        return self._episode(seconds, False, meta)

    def close(self) -> None:
        """As `dirk.Robot.close`. The arms stay connected."""
        self.robot.close()

    def __enter__(self) -> "Loop":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.robot.__exit__(failure)
