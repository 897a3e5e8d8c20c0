"""ROS 2 bags of MCAP files, as messages in the order that they arrived."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mcap.reader import NonSeekingReader, SeekingReader
from mcap_ros2.decoder import DecoderFactory

from .. import errors
from .files import find, reading, within

MAGIC = b"\x89MCAP0\r\n"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_DISORDER_NS = 10**9
MAX_SORTED_BYTES = 32 << 20


class Message(NamedTuple):
    time_ns: int
    topic: str
    data: bytes
    decoder: Callable[[bytes], Any]

    def decode(self) -> Any:
        """Most messages are never sampled, so this waits until one is."""
        with reading(f"{self.topic}: the message at {self.time_ns / 1e9:.3f} s cannot be decoded"):
            if not self.data.startswith(ZSTD_MAGIC):
                return self.decoder(self.data)
            import zstandard  # comes with mcap

            return self.decoder(zstandard.ZstdDecompressor().decompressobj().decompress(self.data))


class Topic(NamedTuple):
    type: str
    messages: int


def _check_whole(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise errors.InvalidError(f"{path}: is not an MCAP file")
        file.seek(-len(MAGIC), 2)
        if file.read() != MAGIC or file.tell() == len(MAGIC):
            raise errors.InvalidError(f"{path}: was cut short. `mcap recover FILE -o NEW.mcap` saves what it holds")


def _file_messages(path: Path, topics: Collection[str]) -> Iterator[Message]:
    factory = DecoderFactory()
    with reading(path), path.open("rb") as file:
        reader = SeekingReader(file, validate_crcs=True)
        summary = reader.get_summary()
        indexed = bool(summary and summary.chunk_indexes)  # without an index, it would sort the file in memory
        for schema, channel, message in reader.iter_messages(topics, log_time_order=indexed):
            decoder = factory.decoder_for(channel.message_encoding, schema)
            if decoder is None:
                encodings = f"{channel.message_encoding} with a schema in {schema.encoding if schema else 'nothing'}"
                raise ValueError(f"{channel.topic} is {encodings}, and dirk reads cdr with ros2msg")
            yield Message(message.log_time, channel.topic, message.data, decoder)


def _file_topics(path: Path) -> Iterator[tuple[str, Topic]]:
    with reading(path), path.open("rb") as file:
        summary = SeekingReader(file).get_summary()
        if summary and summary.statistics and summary.channels:
            for number, channel in summary.channels.items():
                schema = summary.schemas.get(channel.schema_id)
                count = summary.statistics.channel_message_counts.get(number, 0)
                yield channel.topic, Topic(schema.name if schema else "", count)
            return
        file.seek(0)
        records = NonSeekingReader(file).iter_messages(log_time_order=False)
        counts = Counter((channel.topic, schema.name if schema else "") for schema, channel, _ in records)
        yield from ((topic, Topic(kind, count)) for (topic, kind), count in counts.items())


@dataclass
class Bag:
    where: Path
    files: list[Path]

    def topics(self) -> dict[str, Topic]:
        found: dict[str, Topic] = {}
        for name, topic in itertools.chain.from_iterable(map(_file_topics, self.files)):
            found[name] = topic._replace(messages=topic.messages + found.get(name, Topic("", 0)).messages)
        return {name: found[name] for name in sorted(found) if found[name].messages}

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """Sorts out the slight disorder of a file without an index, and of the joins between a bag's files."""
        waiting: list[tuple[int, int, Message]] = []
        held_bytes = given_ns = 0
        arriving = itertools.chain.from_iterable(_file_messages(path, topics) for path in self.files)
        for number, message in enumerate(arriving):
            if message.time_ns < given_ns:
                raise errors.InvalidError(
                    f"{self.where}: {message.topic} goes back in time by {(given_ns - message.time_ns) / 1e9:.3f} s. "
                    "`mcap sort` or `mcap merge` puts the messages in order"
                )
            heapq.heappush(waiting, (message.time_ns, number, message))
            held_bytes += len(message.data)
            while waiting and (waiting[0][0] < message.time_ns - MAX_DISORDER_NS or held_bytes > MAX_SORTED_BYTES):
                given_ns, _, earliest = heapq.heappop(waiting)
                held_bytes -= len(earliest.data)
                yield earliest
        yield from (message for _, _, message in sorted(waiting))


def find_bags(path: Path) -> list[Bag]:
    """The files of a folder with a metadata.yaml are the pieces of one bag. Any other file is a bag of its own."""
    bags: dict[Path, Bag] = {}
    for file in find(path, "**/*.mcap") if path.is_dir() else [path]:
        _check_whole(within(path, file) if path.is_dir() else file)
        home = file.parent if path.is_dir() and (file.parent / "metadata.yaml").exists() else file
        bags.setdefault(home, Bag(home, [])).files.append(file)
    for other in find(path, "**/*.mcap.zstd", "**/*.db3", "**/*.db3.zstd", "**/*.bag") if path.is_dir() else []:
        if other.name.endswith(".mcap.zstd") and not other.with_suffix("").exists():
            raise errors.InvalidError(f"{other}: is compressed as a whole. Unpack it with `unzstd`")
        if not bags:
            raise errors.InvalidError(f"{other}: is not MCAP. `mcap convert` or `ros2 bag convert` makes it so")
    if not bags:
        raise errors.NotFoundError(f"{path}: has no .mcap file")
    return list(bags.values())
