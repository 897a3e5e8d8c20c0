"""Pixels and encoded images as the JPEG or PNG frames of a rollout, and back."""

import io
from typing import TYPE_CHECKING

import numpy as np

from .. import native
from .recording import Array

if TYPE_CHECKING:
    from PIL.Image import Image

SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG")
MAX_LOSSLESS_PIXELS = 96 * 96  # each pixel of so small a frame matters, and PNG costs little
DEPTH_MODES = ("I", "F", "I;16", "I;16B", "I;16L")


def _open(data: bytes) -> "Image":
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP", "BMP", "TIFF"))
    except UnidentifiedImageError:
        raise ValueError("a frame is not a JPEG, PNG, WebP, BMP or TIFF image") from None


def size_of(data: bytes) -> tuple[int, int] | None:
    """None for a depth map."""
    image = _open(data)
    return None if image.mode in DEPTH_MODES else image.size


def is_rgb(data: bytes) -> bool:
    return _open(data).mode == "RGB"


def encode(pixels: Array, lossless: bool = False) -> bytes:
    """Takes bytes of the shape (height, width), or with 1, 3 or 4 channels after that."""
    height, width = pixels.shape[:2]
    pixels = pixels.reshape(height, width, -1)[..., :3]
    pixels = np.ascontiguousarray(np.broadcast_to(pixels, (height, width, 3)))
    if not lossless and height * width > MAX_LOSSLESS_PIXELS:
        return native.encode_jpeg(pixels.tobytes(), width, height)
    from PIL import Image

    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG", compress_level=1)
    return png.getvalue()


def adopt(data: bytes, bgr: bool = False) -> bytes:
    """An encoded image as a frame: as it is, wherever that is right."""
    if data.startswith(SIGNATURES) and not bgr:
        return data
    image = _open(data)
    packed = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "BGR" if bgr else "RGB")
    pixels = np.frombuffer(packed, np.uint8).reshape(image.height, image.width, 3)
    return encode(pixels, lossless=data.startswith(SIGNATURES[1]))
