"""A loss of power keeps what was synced, and any part of the rest. The server must start from each such folder."""

import random

import pytest
from faults import tour
from faults.form import FIRST_SEED, sized
from faults.shims import SYNC, TRUNCATE, Disk, read_journal
from faults.store import check_folder
from harness import SAFETENSORS, vector_spec

SECTOR_BYTES = 512


def apply(record, content, kept=lambda: True):
    if record.kind == TRUNCATE:
        if kept():
            content[record.offset :] = bytes(max(record.offset - len(content), 0))
        return
    content.extend(bytes(max(record.offset + len(record.data) - len(content), 0)))
    start, end = record.offset, record.offset + len(record.data)
    while start < end:
        stop = min(end, (start // SECTOR_BYTES + 1) * SECTOR_BYTES)
        if kept():
            content[start:stop] = record.data[start - record.offset : stop - record.offset]
        start = stop


class Recording:
    """The tour, and enough uploads to start the WAL over, with every change to the disk and the state at each reply."""

    def __init__(self, server):
        server.start().stop()
        self.server = server
        self.synced = {"dirk.db": bytearray((server.data / "dirk.db").read_bytes()), "dirk.db-wal": bytearray()}
        self.journal = server.folder / "journal"
        self.journal.touch()
        server.env["SHIM_JOURNAL"] = str(self.journal)
        server.start()
        self.states, self.replies = [tour.visible_state(server.operator)], [self.journal.stat().st_size]
        tour.make_every_write(self.write)
        for number in range(sized(short=0, ci=6, full=6)):
            self.write("PUT", f"/tasks/other-{number}", vector_spec(loop={"rollouts_per_round": 9}))
            self.write("PUT", f"/tasks/other-{number}/rollouts/large", tour.large_rollout(), kind=SAFETENSORS)
        server.kill()
        del server.env["SHIM_JOURNAL"], server.env["LD_PRELOAD"]
        self.records = [record for record in read_journal(self.journal) if record.name in self.synced]
        self.journal.unlink()
        self.unsynced, self.replayed = [], 0

    def write(self, *request, **options):
        reply = self.server.operator.ok(*request, **options)
        self.replies.append(self.journal.stat().st_size)
        self.states.append(tour.visible_state(self.server.operator))
        return reply

    def replay_until(self, position):
        while self.replayed < len(self.records) and (record := self.records[self.replayed]).position < position:
            self.replayed += 1
            if record.kind != SYNC:
                self.unsynced.append(record)
                continue
            waiting, self.unsynced = self.unsynced, []
            for change in waiting:
                if change.name == record.name and change.position < record.offset:
                    apply(change, self.synced[change.name])
                else:
                    self.unsynced.append(change)

    def cut_power(self, position, kept):
        """Starts the server from what the disk holds. Positions must not decrease."""
        self.replay_until(position)
        files = {name: content.copy() for name, content in self.synced.items()}
        for change in self.unsynced:
            apply(change, files[change.name], kept)
        (self.server.data / "dirk.db-shm").unlink(missing_ok=True)
        for name, content in files.items():
            (self.server.data / name).write_bytes(content)
        self.server.start()

    def check(self, position, kept):
        """All that was acknowledged is there, and the request under way is there in whole or not at all."""
        self.cut_power(position, kept)
        acknowledged = sum(reply <= position for reply in self.replies) - 1
        state = tour.visible_state(self.server.operator)
        if state not in self.states[acknowledged + 1 : acknowledged + 2]:
            assert state == self.states[acknowledged], f"after {acknowledged} writes"
        check_folder(self.server)


def test_a_loss_of_power_takes_nothing_that_was_acknowledged(new_server, compiled, record_property):
    server, chance = new_server(*tour.FLAGS), random.Random(FIRST_SEED)
    Disk.preload(server, compiled)
    recording = Recording(server)
    syncs = [record.position for record in recording.records if record.kind == SYNC]
    anywhere = [record.position for record in chance.sample(recording.records, 150)]
    cuts = [(position, 0) for position in recording.replies]
    cuts += [(position, share) for position in syncs for share in (0.5, 0.99, 1)]
    cuts += [(position, chance.choice((0, 0.5, 0.99, 1))) for position in anywhere]
    cuts = [cut for cut in cuts if cut[0] >= recording.replies[0]]
    cuts = chance.sample(cuts, sized(short=8, ci=40, full=len(cuts)))
    for position, share in sorted(cuts):
        recording.check(position, lambda share=share: chance.random() < share)
    record_property("losses of power", len(cuts))


def test_it_takes_what_a_server_did_not_sync(new_server, compiled):
    server = new_server(*tour.FLAGS)
    Disk.preload(server, compiled).skips_syncs = True
    recording = Recording(server)
    with pytest.raises(AssertionError, match=r"after \d+ writes"):
        recording.check(recording.replies[-1], lambda: False)
