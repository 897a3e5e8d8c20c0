"""LeRobot's datasets: v2.0 and v2.1 have files for each episode, and v3.0 has many episodes in a file."""

import functools
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.parquet as pq

from .. import errors
from . import frames, origin
from .arrow import to_numpy
from .columns import LEFT_OUT_DEPTH, observe, side_by_side
from .files import find, listed, read_json, read_json_lines, reading, within
from .lerobot_features import Features
from .recording import Array, Episode, Frames, Options, Recording, Steps

if TYPE_CHECKING:
    from .video import Video

ORIGIN_FILE = f"meta/{origin.KEY}.json"
V3_DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
V3_VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_PER_CHUNK = 1000
BATCH_ROWS, BATCH_ROWS_WITH_IMAGES = 4096, 16
READ_BUFFER_BYTES = 1 << 20


def _count(record: dict[str, Any], key: str, where: Path) -> int:
    """Converters that go through pandas write 3.0 for 3."""
    value = record.get(key)
    if not isinstance(value, int | float) or not float(value).is_integer() or value < 0:
        raise errors.InvalidError(f"{where}: {key} is {json.dumps(value)}, and must be a whole number")
    return int(value)


class _Reader:
    def __init__(self, root: Path, info: dict[str, Any], recording: Recording) -> None:
        self._root, self._info, self._recording = root, info, recording
        self._packed = info["codebase_version"].startswith("v3")
        self._features = Features(recording, info["features"])
        self._entries: dict[int, dict[str, Any]] = {}
        where = root / ("meta/episodes" if self._packed else "meta/episodes.jsonl")
        for entry in self._read_entries():
            entry |= {key: _count(entry, key, where) for key in ("episode_index", "length")}
            self._entries[entry["episode_index"]] = entry
        self._discarded = set(info.get("discarded_episode_indices") or ())  # GR00T's recorder leaves them in place
        for index in sorted(self._discarded & self._entries.keys()):
            recording.note("Left out, as info.json says that they were discarded", f"episode {index}")
            del self._entries[index]
        self._videos: dict[str, Video] = {}
        self._check_videos()

    def _parquet(self, path: Path) -> Any:
        within(self._root, path)
        with reading(f"{path}: is damaged, or its recording was never finalized"):
            return pq.ParquetFile(path, buffer_size=READ_BUFFER_BYTES, pre_buffer=False)

    def _read_entries(self) -> Iterator[dict[str, Any]]:
        if not self._packed:
            yield from read_json_lines(self._root, self._root / "meta/episodes.jsonl")
            return
        paths = find(self._root, "meta/episodes/*/*.parquet")
        for path in paths or [self._root / "meta/episodes/chunk-000/file-000.parquet"]:
            file = self._parquet(path)
            keys = [key for key in file.schema_arrow.names if not key.startswith("stats")]
            yield from file.read(keys, use_threads=False).to_pylist()

    def _path(self, entry: dict[str, Any], video: str | None = None) -> Path:
        template = self._info.get("video_path" if video else "data_path") or (V3_VIDEO_PATH if video else V3_DATA_PATH)
        index, prefix = entry["episode_index"], f"videos/{video}" if video else "data"
        with reading(f"{self._root / 'meta'}: the path {template} of episode {index}"):
            numbers = {"episode_index": index, "episode_chunk": index // self._info["chunks_size"]}
            if self._packed:
                numbers = {key: int(entry[f"{prefix}/{key}"]) for key in ("chunk_index", "file_index")}
            return self._root / str(template).format(video_key=video, **numbers)

    def _check_videos(self) -> None:
        paths = {self._path(entry, key): None for entry in self._entries.values() for key in self._features.videos}
        if missing := [
            path.relative_to(self._root) for path in paths if self._root in path.parents and not path.exists()
        ]:
            raise errors.NotFoundError(
                f"{self._root}: {len(missing)} of its {len(paths)} videos are missing: {listed(missing, 4)}. "
                "Download them, or import the rest with --no-images"
            )

    def _batches(self, path: Path) -> Iterator[Any]:
        features, file = self._features, self._parquet(path)
        stored = file.schema_arrow.names
        needed = [*features.action, *filter(None, features.others.values()), *(["episode_index"] * self._packed)]
        if missing := [key for key in needed if key not in stored]:
            raise errors.InvalidError(f"{path}: has no column {listed(missing)}, though info.json declares it")
        wanted = [*features.arrays, *features.images, *filter(None, [features.success])]
        if missing := [key for key in wanted if key not in stored]:
            self._recording.note("Declared in info.json, but not in the data", *missing)
        keys = [key for key in stored if key in {*needed, *wanted, "frame_index", "task_index"}]
        rows = BATCH_ROWS_WITH_IMAGES if features.images else BATCH_ROWS
        for group in range(file.num_row_groups):  # given them all, it keeps each until the end
            yield from file.iter_batches(rows, [group], keys, use_threads=False)

    def _pieces(self) -> Iterator[tuple[int, Path, Any]]:
        """Rows of one episode at a time. Like LeRobot's loader, it finds a v3.0 episode in whichever file has it."""
        if not self._packed:
            for index, entry in sorted(self._entries.items()):
                path = self._path(entry)
                with reading(path):
                    yield from ((index, path, batch) for batch in self._batches(path))
            return
        for path in find(self._root, "data/*/*.parquet"):
            with reading(path):
                for batch in self._batches(path):
                    indexes = to_numpy(batch["episode_index"], "episode_index").reshape(-1)
                    for start, stop in itertools.pairwise([0, *np.flatnonzero(np.diff(indexes)) + 1, len(batch)]):
                        yield int(indexes[start]), path, batch.slice(start, stop - start)

    def _video(self, key: str, entry: dict[str, Any], numbers: Array, times_s: Array | None) -> Frames:
        from .video import Video

        path, video = self._path(entry, key), self._videos.get(key)
        if video is None or video.path != path:
            if video is not None:
                video.close()
            video = self._videos[key] = Video(within(self._root, path))
        if not self._packed and len(video) == entry["length"]:  # a frame a step, whatever clock the timestamps are from
            return Frames(video.size, video.encoded(numbers))
        fps = self._info["fps"]
        times_s = numbers / fps if times_s is None else times_s.reshape(-1).astype(np.float64)
        start_s = entry[f"videos/{key}/from_timestamp"] if self._packed else 0
        found = video.find(start_s + times_s, 0.51 / fps, f"episode {entry['episode_index']}")
        return Frames(video.size, video.encoded(found))

    def _images(self, key: str, column: Any) -> Frames | None:
        def content(image: Any) -> bytes:
            image = image if isinstance(image, dict) else {"bytes": image}
            if not image.get("bytes") and not image.get("path"):
                raise ValueError(f"{key} lacks a frame")
            return image.get("bytes") or within(self._root, self._root / image["path"]).read_bytes()

        images = [content(image) for image in column.to_pylist()]
        size = frames.size_of(images[0])
        if size is None:
            self._recording.note(LEFT_OUT_DEPTH, key)
        return size and Frames(size, map(frames.adopt, images))

    def _block(self, episode: Episode, entry: dict[str, Any], batch: Any, first: int) -> Steps:
        features, stored, count = self._features, batch.schema.names, len(batch)
        others = {name: to_numpy(batch[key], key) for name, key in features.others.items() if key}
        if not origin.has_rewards(episode):
            others.pop("reward", None)
        if features.success in stored and not episode.origin:
            episode.success = bool(episode.success or to_numpy(batch[features.success], "success").any())
        if "frame_index" in stored and (np.diff(to_numpy(batch["frame_index"], "frame_index").ravel()) < 0).any():
            raise ValueError("its rows are out of order, or are there twice")
        seen: dict[str, Array | Frames | None] = {}
        for key in (key for key in features.arrays if key in stored):
            name = features.arrays[key]
            try:
                seen[name] = observe(self._recording, name, to_numpy(batch[key], key), 0, count)
            except ValueError:
                if name not in self._recording.hidden:
                    raise
                self._recording.spoiled.add(name)
        seen |= {name: self._images(key, batch[key]) for key, name in features.images.items() if key in stored}
        numbers = np.arange(first, first + count)
        times_s = None if episode.origin else others.get("time")
        seen |= {name: self._video(key, entry, numbers, times_s) for key, name in features.videos.items()}
        action = side_by_side([to_numpy(batch[key], key) for key in features.action])
        return Steps(episode, action, {name: values for name, values in seen.items() if values is not None}, **others)

    @functools.cached_property
    def _task_texts(self) -> dict[int, str]:
        path = self._root / ("meta/tasks.parquet" if self._packed else "meta/tasks.jsonl")
        if not path.exists():
            return {}
        with reading(path):
            rows = self._parquet(path).read().to_pylist() if self._packed else read_json_lines(self._root, path)
            return {row["task_index"]: row.get("task") or row.get("__index_level_0__") or "" for row in rows}

    def _episode(self, index: int, path: Path, batch: Any) -> Episode:
        entry, episode = self._entries[index], Episode(f"episode_{index:06d}", f"{path}: episode {index}")
        tasks = entry.get("tasks") or []
        tasks = [tasks] if isinstance(tasks, str) else [task for task in tasks if isinstance(task, str)]
        if not tasks and "task_index" in batch.schema.names:
            tasks = [self._task_texts.get(to_numpy(batch["task_index"], "task_index").item(0), "")]
        episode.meta["task"] = "\n".join(tasks)
        origin.restore_episode(episode, entry.get(origin.KEY) if self._recording.origin else None)
        return episode

    def steps(self) -> Iterator[Steps]:
        counts = Counter[int]()
        for index, pieces in itertools.groupby(self._pieces(), lambda piece: piece[0]):
            if index not in self._entries:
                if index not in self._discarded:
                    self._recording.note("Left out, as the metadata does not list them", f"episode {index}")
                continue
            episode = None
            for _, path, batch in pieces:
                with reading(path):
                    episode = episode or self._episode(index, path, batch)
                first, entry = counts[index], self._entries[index]
                counts[index] += len(batch)
                if counts[index] <= entry["length"]:
                    with reading(episode.where):
                        yield self._block(episode, entry, batch, first)
        for index, entry in self._entries.items():
            if counts[index] != entry["length"]:
                path = within(self._root, self._path(entry))
                raise errors.InvalidError(
                    f"{path}: episode {index} has {counts[index]} rows, but the metadata says {entry['length']}"
                )
        if (total := self._info.get("total_episodes", len(counts))) not in (
            len(counts),
            len(counts) + len(self._discarded),
        ):
            self._recording.note(f"info.json says {total} episodes, but the metadata lists {len(counts)}")


def read(root: Path, options: Options) -> Recording:
    path = root / "meta/info.json"
    info = read_json(root, path)
    version = str(info.get("codebase_version"))
    if not version.startswith(("v2.", "v3.")):
        raise errors.InvalidError(f"{path}: codebase_version is {version}, and dirk reads v2.0, v2.1 and v3.0")
    if not isinstance(info.get("fps"), int | float) or not 0 < info["fps"] < math.inf:
        raise errors.InvalidError(f"{path}: fps is {json.dumps(info.get('fps'))}, and must be a number above 0")
    info["chunks_size"] = _count(info, "chunks_size", path) if info.get("chunks_size") else FILES_PER_CHUNK
    recording = Recording(f"LeRobot {version}", root, options, ("action", "choices", "expert", "reward"))
    with reading(root / "meta"):
        recording.fps = info["fps"]
        if (root / ORIGIN_FILE).exists():
            origin.restore_task(recording, within(root, root / ORIGIN_FILE).read_bytes())
        recording.steps = _Reader(root, info, recording).steps
    return recording
