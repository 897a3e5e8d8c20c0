"""Which runs there are, in the order of their importance, and how one is made."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from . import drowning, methods, panel, service
from .measure import Result
from .obstacle import LEFT, RIGHT

PEER = "imitation"
PEER_MAX_LABELS = {"hopper": 50_000, "cheetah": 50_000, "lander": methods.MAX_LABELS, "taxi": methods.MAX_LABELS}
PEER_PYTHON = service.BUILD / "venv-imitation/bin/python"
PEER_SETTINGS = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}

TITLES = {
    "hopper": "Hopper",
    "cheetah": "HalfCheetah",
    "lander": "LunarLander",
    "car": "Car",
    "taxi": "Taxi",
    "posts": "Posts",
}
TASKS = ("hopper", "cheetah", "lander", "car", "taxi")
MUJOCO = TASKS[:2]


@dataclass(frozen=True)
class Method:
    title: str
    tasks: tuple[str, ...]
    run: Callable[[methods.Trial], Result] | None  # None for the peer


METHODS = {
    "auto": Method("`auto`", TASKS, methods.default),
    "random": Method("`random`", TASKS, partial(methods.select, "random")),
    "corrections": Method("50 demonstrations", ("hopper",), drowning.corrections),
    "careless": Method("Careless", MUJOCO, partial(methods.flawed, "careless")),
    "bad-expert": Method("One bad expert", MUJOCO, panel.bad_expert),
    "all": Method("Plain DAgger", TASKS, partial(methods.select, "all")),
    "cloning": Method("Cloning", TASKS, methods.cloning),
    "one-side": Method("One expert", ("posts",), partial(methods.sides, (LEFT,))),
    "pair": Method("A pair on opposite sides", ("posts",), partial(methods.sides, (LEFT, RIGHT))),
    "beta": Method("β", TASKS[:3], methods.mixing),
    "dart": Method("DART", MUJOCO, methods.dart),
    "takeovers": Method("Takeovers", TASKS[:3], methods.takeovers),
    "asking": Method("Asking for help", TASKS[:3], methods.asking),
    **{flaw: Method(flaw.title(), MUJOCO, partial(methods.flawed, flaw)) for flaw in ("noisy", "biased", "late")},
    PEER: Method("`imitation`", tuple(PEER_MAX_LABELS), None),
}


@dataclass(frozen=True)
class Run:
    task: str
    method: str
    seed: int

    def path(self, results: Path) -> Path:
        return results / maker(self.method == PEER) / f"{self.task}.{self.method}.{self.seed}.json"


@cache
def maker(peer: bool) -> str:
    """Names a folder of results, so that those of another build are never reused."""
    if peer:
        return f"{PEER}-{service.fingerprint([Path(__file__).with_name('requirements-imitation.txt')])}"
    return f"dirk-{service.build_fingerprint()}"


def runs(tasks: list[str], names: list[str], seeds: list[int]) -> list[Run]:
    return [Run(task, name, seed) for name in names for task in METHODS[name].tasks if task in tasks for seed in seeds]


def perform(run: Run, path: Path) -> None:
    if method := METHODS[run.method].run:
        with service.serve(path.parent) as running:
            method(methods.Trial(running, run.task, run.seed)).save(path)
    else:
        command = [
            PEER_PYTHON,
            "-Wignore",
            "-m",
            f"{__package__}.peer",
            run.task,
            run.seed,
            PEER_MAX_LABELS[run.task],
            path,
        ]
        subprocess.run(list(map(str, command)), env=os.environ | PEER_SETTINGS, check=True)
