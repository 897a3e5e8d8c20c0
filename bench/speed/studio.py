"""Import, claim and label, and export, against Label Studio on the same states."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import median

import dirkd

import dirk

from . import exports, imports, label_studio, states
from .report import Row
from .session import HTTP, LIBRARY, LOAD_WAYS, PYTHON, Session, as_user, check, load_s, spread, timed

PEER = "Label Studio"
SIZES, QUICK_SIZES = (1000, 50_000), (200,)
PEER_LABELS, SINGLE_LABELS, BATCHED_LABELS, BATCH = 20, 500, 5000, 100

Side = Callable[[], float]  # does the work once, and gives its rate


@dataclass
class Contest:
    session: Session
    server: dirkd.Server
    studio: label_studio.LabelStudio | None
    rows: states.Floats
    unlabeled_project: int = 0

    def compare(self, work: str, target: float, sides: dict[tuple[str, str], Side], peer: Side) -> Iterator[Row]:
        """`sides` are by way and interface. At full size the peer imports and exports once, as that takes long."""
        cases = {key: f"{len(self.rows):,} states, {key[0]}" for key in sides}
        sides = {key: side for key, side in sides.items() if self.session.wants(work, cases[key], key[1])}
        if not sides:
            return
        full_size = len(self.rows) == SIZES[-1]
        once = full_size and peer != self.peer_labels
        peer_rates = [peer()] * self.session.repeats if self.studio and once else []
        rates = self.session.interleave(sides | ({(PEER, ""): peer} if self.studio and not once else {}))
        peer_rates = rates.pop((PEER, ""), peer_rates)
        for key, ours in rates.items():
            theirs, varied = (median(peer_rates), spread(ours, peer_rates)) if peer_rates else (None, None)
            least = target if full_size else None
            yield Row(work, cases[key], key[1], "states/s", median(ours), theirs, PEER, least, spread=varied)

    def peer_import(self) -> float:
        assert self.studio
        seconds, self.unlabeled_project = self.studio.import_states(self.rows, labeled=False)
        return len(self.rows) / seconds

    def peer_labels(self) -> float:
        assert self.studio
        if not self.unlabeled_project:
            self.peer_import()
        return PEER_LABELS / self.studio.claim_and_label(self.unlabeled_project, PEER_LABELS)

    @cached_property
    def labeled_project(self) -> int:
        assert self.studio
        return self.studio.import_states(self.rows, labeled=True)[1]

    def peer_export(self) -> float:
        assert self.studio
        return len(self.rows) / self.studio.export(self.labeled_project, len(self.rows))

    def our_import(self, way: imports.Way) -> float:
        task = states.create_task(self.server.client)
        seconds = way(self.server, task, self.rows)
        check(task.status().counts.steps == len(self.rows), "dirk imported every state")
        return len(self.rows) / seconds

    def our_labels(self, via: str, batch: int) -> float:
        task = states.queued_task(self.server.client, self.rows)
        count = min(len(self.rows), SINGLE_LABELS if batch == 1 else BATCHED_LABELS)
        if via == PYTHON:
            with task.expert(lambda seen: states.answer(seen["state"]), name="expert-1") as expert:
                seconds, _ = timed(lambda: [expert.label(batch) for _ in range(count // batch)])
        else:
            user = as_user(self.server, "expert-1", "expert")
            seconds = load_s(user, "label", LOAD_WAYS[via], task.name, count // batch, batch, 0)
        stored = task.dataset()
        check(states.are_answered(stored.observation["state"], stored.action, count), "dirk stored every label")
        return count / seconds

    @cached_property
    def labeled_task(self) -> dirk.Task:
        """Each row is a label of its own, which costs more to export than a demonstration's steps."""
        task = states.create_task(self.server.client)
        states.fill(task, self.rows)
        places = [divmod(index, states.ROLLOUT_STEPS) for index in range(len(self.rows))]
        states.label(self.server.client, task, [(f"r{r}", step) for r, step in places], states.answer(self.rows))
        return task

    def our_export(self, way: exports.Way) -> float:
        seconds, (seen, actions) = way(self.server, self.labeled_task)
        check(states.are_answered(seen, actions, len(self.rows)), "dirk exported every label")
        return len(self.rows) / seconds

    def play(self) -> Iterator[Row]:
        ways_in: dict[tuple[str, str], Side] = {key: partial(self.our_import, way) for key, way in imports.WAYS.items()}
        yield from self.compare("Import", 100, ways_in, self.peer_import)
        labelers: dict[tuple[str, str], Side] = {
            (f"{batch} at a time", via): partial(self.our_labels, via, batch)
            for batch in (1, BATCH)
            for via in (HTTP, LIBRARY, PYTHON)
        }
        yield from self.compare("Claim and label", 50, labelers, self.peer_labels)
        ways_out: dict[tuple[str, str], Side] = {
            key: partial(self.our_export, way) for key, way in exports.WAYS.items()
        }
        yield from self.compare("Export", 100, ways_out, self.peer_export)


def measure(session: Session) -> Iterator[Row]:
    with nullcontext() if session.alone else label_studio.serve(session.scratch) as studio:
        for size in QUICK_SIZES if session.quick else SIZES:
            with session.serve("import, labeling and export") as server:
                yield from Contest(session, server, studio, states.draw(size)).play()
