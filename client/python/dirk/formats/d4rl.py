"""D4RL: all episodes end to end in flat arrays."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import hdf5
from .columns import Column, Columns, rows
from .recording import BLOCK_BYTES, SOLE_FIELD, Array, Episode, Options, Recording, Steps, who_drove

TERMINALS = ("terminals", "terminations", "dones")
TIMEOUTS = ("timeouts", "truncations")


def recognises(file: Any) -> bool:
    return "actions" in file and "observations" in file


def _ends(steps: int, flags: list[Column], pair: tuple[Column, Column] | None) -> Iterator[int]:
    """The step after each episode: where a flag is set, or the next observation is not the one that follows."""
    count = max(1, BLOCK_BYTES // (8 * math.prod(pair[0].shape[1:]) if pair else 8))
    for start in range(0, steps - 1, count):
        stop = min(start + count, steps - 1)
        ended: Array = np.zeros(stop - start, bool)
        for flag in flags:
            ended |= rows(flag[start:stop]).any(axis=1)
        if pair:
            following, foretold = pair[0][start + 1 : stop + 1], pair[1][start:stop]
            ended |= ~rows(np.isclose(following, foretold, rtol=1e-5, atol=1e-6, equal_nan=True)).all(axis=1)
        yield from (np.flatnonzero(ended) + start + 1).tolist()
    yield steps


def _steps(recording: Recording, path: Path) -> Iterator[Steps]:
    options, where = recording.options, str(path)
    with hdf5.opened(path) as file:
        found = hdf5.datasets(file, where)
        action = hdf5.take_named(found, options.action or ["actions"], where)
        terminals, timeouts, following = (
            hdf5.take(found, *keys) for keys in (TERMINALS, TIMEOUTS, ["next_observations"])
        )
        pairs = [(found[key[5:]], column) for key, column in following.items() if key[5:] in found]
        others = {
            "expert": hdf5.take_one(found, options.expert, who_drove(found), where),
            "reward": hdf5.take_one(found, options.reward, ["rewards"], where),
        }
        names = {key: key.partition("/")[2] or SOLE_FIELD for key in found if key.partition("/")[0] == "observations"}
        columns = Columns(action, hdf5.take_fields(recording, found, names), others)
        steps = columns.count(where, spare=(0,))
        Columns(action, following, terminals | timeouts).count(where, spare=(0,))
        if not timeouts and pairs:
            recording.note("There are no timeouts, so an episode also ends where next_observations breaks off")
        elif not timeouts:
            recording.note("There are no timeouts or next_observations, so episodes that were cut short run together")
        start, pair = 0, pairs[0] if pairs and not timeouts else None
        for number, stop in enumerate(_ends(steps, [*terminals.values(), *timeouts.values()], pair)):
            name = f"episode_{number}"
            yield from columns.blocks(recording, Episode(name, f"{where}: the episode from row {start}"), start, stop)
            start = stop


def read(path: Path, files: list[Path], options: Options) -> Recording:
    recording = Recording("D4RL", path, options, ("action", "choices", "expert", "reward", "channels"))
    recording.steps = lambda: (block for each in files for block in _steps(recording, each))
    return recording
