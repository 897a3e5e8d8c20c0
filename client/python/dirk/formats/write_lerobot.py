"""Labeled runs as a LeRobot v3.0 dataset. Frames go into the Parquet files as they are, so none is encoded again."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..folder import decode_frame
from . import origin
from .columns import rows
from .labeled import Block, LabeledRuns, Run
from .lerobot import FILES_PER_CHUNK, ORIGIN_FILE, V3_DATA_PATH
from .lerobot_stats import Statistics
from .recording import Array

DATA_FILE_MB = 100
ROW_GROUP_BYTES = 8 << 20
ROW_GROUP_PIECES = 500
PIXEL_STRIDE = 8
EPISODES_PATH = "meta/episodes/chunk-000/file-000.parquet"
IMAGE_TYPE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


class _Parquet:
    """Gathers small pieces into row groups."""

    def __init__(self, path: Path) -> None:
        self._path, self._writer = path, None
        self._pieces: list[Any] = []
        self._held_bytes = self.bytes = 0

    def add(self, piece: Any) -> None:
        self._pieces.append(piece)
        self._held_bytes, self.bytes = self._held_bytes + piece.nbytes, self.bytes + piece.nbytes
        if self._held_bytes >= ROW_GROUP_BYTES or len(self._pieces) >= ROW_GROUP_PIECES:
            self._flush()

    def _flush(self) -> None:
        if self._pieces:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            writer = self._writer = self._writer or pq.ParquetWriter(self._path, self._pieces[0].schema)
            writer.write_table(pa.Table.from_batches(self._pieces))
            self._pieces, self._held_bytes = [], 0

    def close(self) -> None:
        self._flush()
        if self._writer is not None:
            self._writer.close()


def _column(values: Array) -> Any:
    """LeRobot keeps a feature of one value as a scalar."""
    flat = pa.array(values.reshape(-1))
    return flat if values.shape[1] == 1 else pa.FixedSizeListArray.from_arrays(flat, values.shape[1])


def _write_tasks(tasks: dict[str, int], path: Path) -> None:
    """LeRobot reads them with pandas, and takes the text from the index."""
    columns = [("task_index", "int64", "int64"), ("task", "unicode", "object")]
    described = [
        {"name": a, "field_name": a, "pandas_type": b, "numpy_type": c, "metadata": None} for a, b, c in columns
    ]
    pandas = json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": described})
    pq.write_table(
        pa.table({"task_index": list(tasks.values()), "task": list(tasks)}, metadata={"pandas": pandas}), path
    )


class _Writer:
    def __init__(self, runs: LabeledRuns, root: Path) -> None:
        self._runs, self._root = runs, root
        self._vector_keys = {name: f"observation.{name}" for name in runs.vectors}
        self._camera_keys = {name: f"observation.images.{name}" for name in runs.cameras}
        images = {key: {"_type": "Image"} for key in self._camera_keys.values()}  # for Hugging Face's own loader
        self._types = {"huggingface": json.dumps({"info": {"features": images}})}
        self._features: dict[str, dict[str, Any]] = {}
        self._statistics = defaultdict[str, Statistics](Statistics)
        self._tasks: dict[str, int] = {}
        self._frames = self._episodes = self._files = 0
        self._data = _Parquet(root / V3_DATA_PATH.format(**self._place()))
        self._entries = _Parquet(root / EPISODES_PATH)

    def _place(self) -> dict[str, int]:
        return {"chunk_index": self._files // FILES_PER_CHUNK, "file_index": self._files % FILES_PER_CHUNK}

    def _arrays(self, block: Block, first: int, task: int) -> dict[str, Array]:
        runs, numbers = self._runs, first + np.arange(len(block.others["action"]))
        arrays = {self._vector_keys[name]: values for name, values in block.vectors.items()}
        arrays |= {key: block.others[key] for key in ("action", origin.EXECUTED)}
        arrays |= {
            key: block.others[name]
            for key, name in (("next.reward", "reward"), ("time", "time"))
            if name in runs.dtypes
        }
        arrays |= {
            "timestamp": (numbers / runs.manifest["fps"]).astype(np.float32),
            "frame_index": numbers,
            "episode_index": np.full_like(numbers, self._episodes),
            "index": self._frames + numbers,
            "task_index": np.full_like(numbers, task),
        }
        return {key: rows(values) for key, values in arrays.items()}

    def _declare(self, arrays: dict[str, Array]) -> None:
        runs = self._runs
        names = {self._vector_keys[name]: kind.get("names") for name, kind in runs.vectors.items()}
        names |= dict.fromkeys(
            ("action", origin.EXECUTED), None if runs.is_discrete else runs.spec["action"].get("names")
        )
        for key, values in arrays.items():
            self._features[key] = {"dtype": values.dtype.name, "shape": [values.shape[1]], "names": names.get(key)}
        for name, key in self._camera_keys.items():
            shape = [runs.cameras[name]["height"], runs.cameras[name]["width"], 3]
            self._features[key] = {"dtype": "image", "shape": shape, "names": ["height", "width", "channels"]}

    def _results(self, statistics: dict[str, Statistics], quantiles: bool) -> dict[str, dict[str, Any]]:
        return {
            key: each.result(self._features[key]["dtype"] == "image", quantiles) for key, each in statistics.items()
        }

    def add(self, run: Run) -> None:
        if self._data.bytes >= DATA_FILE_MB << 20:
            self._data.close()
            self._files += 1
            self._data = _Parquet(self._root / V3_DATA_PATH.format(**self._place()))
        task = self._runs.meta(run).get("task") or self._runs.manifest["task"]
        statistics, first = defaultdict[str, Statistics](Statistics), 0
        for block in self._runs.blocks(run):
            arrays = self._arrays(block, first, self._tasks.setdefault(task, len(self._tasks)))
            count, columns = len(arrays["action"]), {key: _column(values) for key, values in arrays.items()}
            if not self._features:
                self._declare(arrays)
            for name, pictures in block.frames.items():
                key = self._camera_keys[name]
                columns[key] = pa.array([{"bytes": picture, "path": None} for picture in pictures], IMAGE_TYPE)
                arrays[key] = decode_frame(pictures[0])[::PIXEL_STRIDE, ::PIXEL_STRIDE].reshape(-1, 3) / 255
            for key, values in arrays.items():
                statistics[key].add(values, count)
                self._statistics[key].add(values, count)
            self._data.add(pa.RecordBatch.from_pydict(columns, metadata=self._types))
            first += count
        entry: dict[str, Any] = {"episode_index": self._episodes, "tasks": [task], "length": first}
        entry |= {f"data/{key}": number for key, number in self._place().items()}
        entry |= {"dataset_from_index": self._frames, "dataset_to_index": self._frames + first}
        entry |= {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0, origin.KEY: self._runs.describe(run)}
        for key, results in self._results(statistics, quantiles=False).items():
            entry |= {f"stats/{key}/{name}": values for name, values in results.items()}
        self._entries.add(pa.RecordBatch.from_struct_array(pa.array([entry])))
        self._frames, self._episodes = self._frames + first, self._episodes + 1

    def finish(self) -> None:
        self._data.close()
        self._entries.close()
        _write_tasks(self._tasks, self._root / "meta/tasks.parquet")
        fps = self._runs.manifest["fps"]
        info = {
            "codebase_version": "v3.0",
            "robot_type": None,
            "total_episodes": self._episodes,
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": FILES_PER_CHUNK,
            "data_files_size_in_mb": DATA_FILE_MB,
            "video_files_size_in_mb": DATA_FILE_MB,
            "fps": int(fps) if fps == int(fps) else fps,
            "splits": {"train": f"0:{self._episodes}"},
            "data_path": V3_DATA_PATH,
            "video_path": None,
            "features": self._features,
        }
        (self._root / "meta/info.json").write_text(json.dumps(info, indent=4))
        (self._root / "meta/stats.json").write_text(json.dumps(self._results(self._statistics, quantiles=True)))
        fields = {key: name for name, key in (self._vector_keys | self._camera_keys).items()}
        (self._root / ORIGIN_FILE).write_text(self._runs.describe_task(fields))


def write(runs: LabeledRuns, root: Path) -> None:
    writer = _Writer(runs, root)
    for run in runs:
        writer.add(run)
    writer.finish()
