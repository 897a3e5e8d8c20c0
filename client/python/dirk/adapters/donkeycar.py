"""A Donkeycar part that drives with the task's policy and records, in place of the car's Keras pilot."""

import time
from typing import Any

from .. import errors, values
from ..task import Task
from .episodes import Episodes, PolicyLoader

CAMERA_FIELD = "cam.image_array"
ACTION_NAMES = ["angle", "throttle"]
CONTROLS = ["user/mode", "user/angle", "user/throttle", "recording"]
STOP = (0.0, 0.0)


def spec(width: int = 160, height: int = 120, fps: float = 20, **settings: Any) -> dict[str, Any]:
    """What `dirk import` makes of a tub with one camera. `settings` are further keys, such as `loop`."""
    return {
        "observation": {CAMERA_FIELD: {"type": "image", "width": width, "height": height}},
        "action": {"type": "continuous", "size": 2, "names": ACTION_NAMES, "low": [-1, -1], "high": [1, 1]},
        "fps": fps,
        "labeling": {"control": "steering"},
        **settings,
    }


def _channels(field: str, description: values.Spec) -> list[str]:
    """The keys of the vehicle's memory that make a field."""
    key = field.replace(".", "/")
    return [key if name == field else f"{key}/{name}" for name in description.get("names", [field])]


class Pilot:
    """Add it before DriveMode: `V.add(pilot, inputs=pilot.inputs, outputs=pilot.outputs)`.

    An episode lasts while the car records or is on autopilot, and ends after `pause` seconds of neither. Steps in the
    mode "user" are labels. Without a policy, or if that fails, the pilot's throttle is 0. `options` go to `Task.robot`.
    """

    def __init__(
        self,
        task: Task,
        *,
        pause: float = 1,
        load_policy: PolicyLoader | None = None,
        expert_name: str | None = None,
        **options: Any,
    ) -> None:
        self.robot = task.robot(**options)
        if self.robot.spec["action"].get("names") != ACTION_NAMES:
            self.robot.close()
            raise errors.InvalidError(f"the action of task {task.name} must have the names {ACTION_NAMES}")
        self._episodes = Episodes(self.robot, load_policy, expert_name)
        self._channels = {field: _channels(field, about) for field, about in self.robot.spec["observation"].items()}
        self._pause_s = pause
        self._active_at_s = 0.0
        self.inputs = [*CONTROLS, *(key for keys in self._channels.values() for key in keys)]
        self.outputs = ["pilot/angle", "pilot/throttle"]

    def _observe(self, readings: tuple[Any, ...]) -> dict[str, Any]:
        memory = dict(zip(self.inputs[len(CONTROLS) :], readings, strict=True))
        fields = {field: [memory[key] for key in keys] for field, keys in self._channels.items()}
        return {
            field: parts[0] if len(parts) == 1 else parts
            for field, parts in fields.items()
            if all(part is not None for part in parts)
        }

    def run(
        self, mode: str | None, angle: float | None, throttle: float | None, recording: bool | None, *readings: Any
    ) -> tuple[float, float]:
        episodes, by_user = self._episodes, mode in (None, "user")
        if by_user and not recording:
            if episodes.open and time.monotonic() - self._active_at_s >= self._pause_s:
                episodes.finish(defer=True)
            return STOP
        self._active_at_s = time.monotonic()
        fields, user, pilot = self._observe(readings), (angle or 0.0, throttle or 0.0), STOP
        try:
            if not episodes.open:
                episodes.begin()
            if episodes.has_policy or not by_user:  # under the user too, so that a policy's history has no hole
                steering, speed = episodes.act(fields)
                pilot = (steering, speed)
        except Exception as error:  # the Vehicle would end its loop, and take the user's controls with it
            episodes.warn(error)
            if not by_user:
                if not episodes.has_policy:  # the next episode may have one
                    episodes.finish(defer=True)
                return STOP
        executed = user if by_user else (pilot[0], user[1]) if mode == "local_angle" else pilot
        if episodes.open:
            episodes.record(fields, executed, expert=by_user)
        return pilot

    def finish(self, success: bool | None = None) -> None:
        """Ends the episode now, as for a lap timer or a crash detector. Call it from the vehicle's loop."""
        self._episodes.finish(success, defer=True)

    def shutdown(self) -> None:
        self.robot.close()
