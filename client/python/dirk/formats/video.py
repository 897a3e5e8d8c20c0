"""Frames of a video file, by time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from .. import errors
from . import frames
from .files import reading
from .recording import Array

# Playlists and the like would make FFmpeg open other files and addresses.
ONLY_PLAIN_VIDEO = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}
MAX_FRAMES_SKIPPED = 100  # beyond that, seeking is quicker


class Video:
    """Opening it lists its frames without decoding any. Consecutive episodes share the decoder's position."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(f"{path}: is damaged, or not a video"):
            self._container = av.open(str(path.absolute()), options=ONLY_PLAIN_VIDEO)
            self._stream = self._container.streams.video[0]
            packets = (packet for packet in self._container.demux(self._stream) if packet.size)
            shown = (packet for packet in packets if not packet.is_discard and not packet.is_corrupt)
            self._stamps = np.sort(np.fromiter((packet.pts for packet in shown), np.int64))
            self.size = self._stream.width, self._stream.height
        if not len(self._stamps):
            raise errors.InvalidError(f"{path}: has no frames")
        self._times = self._stamps * float(self._stream.time_base or 0)
        self._decoded: Iterator[Any] = iter(())
        self._position = len(self._stamps)
        self._reformatter = VideoReformatter()

    def __len__(self) -> int:
        return len(self._stamps)

    def close(self) -> None:
        self._container.close()

    def find(self, times_s: Array, tolerance_s: float, what: str) -> Array:
        """The index of the nearest frame to each time."""
        indexes = np.searchsorted((self._times[1:] + self._times[:-1]) / 2, times_s)
        missed = ~(np.abs(self._times[indexes] - times_s) <= tolerance_s)
        if missed.any():
            raise errors.InvalidError(
                f"{self.path}: has no frame at {times_s[missed][0]:.3f} s, which {what} needs; its {len(self)} frames "
                f"run from {self._times[0]:.3f} to {self._times[-1]:.3f} s. --no-images imports the rest"
            )
        return np.asarray(indexes)

    def _frame(self, index: int) -> Any:
        stamp = int(self._stamps[index])
        if not self._position < index <= self._position + MAX_FRAMES_SKIPPED:
            self._container.seek(stamp, stream=self._stream)
            self._decoded = self._container.decode(self._stream)
        self._position = index
        frame = next((frame for frame in self._decoded if frame.pts >= stamp), None)
        if frame is None or frame.pts != stamp or frame.is_corrupt:
            raise ValueError("it is damaged")
        return frame

    def encoded(self, indexes: Array) -> Iterator[bytes | None]:
        previous = None
        for index in indexes.tolist():
            if index == previous:
                yield None
                continue
            with reading(f"{self.path}: frame {index}"):
                pixels = self._reformatter.reformat(self._frame(index), format="rgb24").to_ndarray()
            previous = index
            yield frames.encode(pixels)
