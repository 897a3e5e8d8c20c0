"""The numbers or the picture in a decoded ROS 2 message."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import frames
from .recording import Array

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
JOINT_TYPES = ("sensor_msgs/msg/JointState", "trajectory_msgs/msg/JointTrajectory")
USUAL_PARTS = {  # what a topic means when no field of it is named
    "sensor_msgs/msg/JointState": ["position"],
    "trajectory_msgs/msg/JointTrajectory": ["positions"],
    "sensor_msgs/msg/LaserScan": ["ranges"],
}
NOT_MEASUREMENTS = ("header", "stamp", "layout", "covariance")
# The bytes of a pixel, and where red, green and blue are among them.
PIXEL_LAYOUTS = {"rgb8": (3, [0, 1, 2]), "rgba8": (4, [0, 1, 2]), "mono8": (1, [0]), "8UC1": (1, [0])}
PIXEL_LAYOUTS |= {"bgr8": (3, [2, 1, 0]), "bgra8": (4, [2, 1, 0]), "8UC3": (3, [2, 1, 0]), "8UC4": (4, [2, 1, 0])}
YUV_LAYOUTS = {"yuv422": [1, 0], "uyvy": [1, 0], "yuv422_yuy2": [0, 1], "yuyv": [0, 1]}  # where Y, and U or V, are


def _leaves(value: Any, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, int | float):
        yield path[1:], float(value)
    elif isinstance(value, list | bytes):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}.{index}")
    elif not isinstance(value, str):
        for name in value.__slots__:
            if not name.endswith(NOT_MEASUREMENTS):
                yield from _leaves(getattr(value, name), f"{path}.{name}")


def _by_joint(joints: list[str], holder: Any, parts: tuple[str, ...]) -> dict[str, float]:
    found: dict[str, float] = {}
    for part in parts:
        values = getattr(holder, part)
        if values and len(values) != len(joints):
            raise ValueError(f"a message has {len(joints)} joints, but {len(values)} values of {part}")
        found |= {f"{part}.{joint}": value for joint, value in zip(joints, values, strict=False)}
    return found


def numbers(kind: str, message: Any) -> dict[str, float]:
    """By path, such as linear.x or axes.0. A joint's are by its name, such as position.elbow."""
    if kind == "sensor_msgs/msg/JointState":
        return _by_joint(message.name, message, ("position", "velocity", "effort"))
    if kind == "trajectory_msgs/msg/JointTrajectory":
        parts = ("positions", "velocities", "accelerations", "effort")
        return _by_joint(message.joint_names, message.points[0], parts) if message.points else {}
    if kind == "sensor_msgs/msg/LaserScan":  # infinities say that nothing was in range, or something too near
        limit = {-math.inf: message.range_min}
        message.ranges = [far if math.isfinite(far) else limit.get(far, message.range_max) for far in message.ranges]
    return dict(_leaves(message, ""))


def _pixels(message: Any) -> Array:
    height, width, encoding = message.height, message.width, message.encoding
    pixel_bytes, order = PIXEL_LAYOUTS.get(encoding, (2, []))
    lines = np.frombuffer(message.data, np.uint8).reshape(height, -1)  # `step` may pad each
    packed = lines[:, : width * pixel_bytes].reshape(height, width, pixel_bytes)
    if order:
        return packed if encoding == "rgb8" else np.take(packed, order, axis=2)
    import av

    frame = av.VideoFrame.from_ndarray(np.take(packed, YUV_LAYOUTS[encoding], axis=2), "yuyv422")
    return np.asarray(frame.to_ndarray(format="rgb24"))


def picture_size(message: Any) -> tuple[int, int]:
    """Refuses what `picture` could not convert."""
    if hasattr(message, "format"):
        size = None if "compressedDepth" in message.format else frames.size_of(bytes(message.data))
        if size is None:
            raise ValueError("is a depth map, and dirk's images have 8 bits a channel")
        return size
    if message.encoding not in PIXEL_LAYOUTS and message.encoding not in YUV_LAYOUTS:
        raise ValueError(f"has the encoding {message.encoding}; dirk reads {', '.join([*PIXEL_LAYOUTS, *YUV_LAYOUTS])}")
    line_bytes = message.width * PIXEL_LAYOUTS.get(message.encoding, (2,))[0]
    if not 0 < line_bytes <= message.step or len(message.data) != message.step * message.height:
        raise ValueError(f"has {len(message.data)} bytes, which is no {message.width}x{message.height} image")
    return message.width, message.height


def picture(message: Any) -> bytes:
    return frames.adopt(bytes(message.data)) if hasattr(message, "format") else frames.encode(_pixels(message))
