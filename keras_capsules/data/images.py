"""Decoding image files. Training and prediction both come through here."""

import contextlib
import io
import os
import statistics
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, get_args

import numpy as np
from PIL import ExifTags, Image

from keras_capsules._checks import check_choice, per_axis
from keras_capsules._types import ImageShape, StrPath
from keras_capsules.data.cache import DiskImages
from keras_capsules.data.ink import centred_ink
from keras_capsules.data.resampling import resized

ImageFile = StrPath | bytes | BinaryIO | Image.Image
Framing = Literal["stretch", "pad", "crop", "ink"]

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")
MAX_PIXELS = 170_000_000
MAX_SIDE = 1024
DEFAULT_SIDE = 64
TINY_BYTES = 4096
ROUND_UP = 0.501
"""Rounds a side that ends in a half the same way in float32, which exports use."""
PADDING = 128
"""The grey beside an image that keeps its proportions."""
ZOOM = {"pad": 1.0, "crop": 1.5}
"""The framings that keep proportions, and how far each may enlarge an image to fill the frame."""
PHOTO_FRAMING: Framing = "crop"
"""A backbone gains more from a larger subject than it loses with a photo's ends."""

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. Pillow's `exif_transpose` also rewrites the tags, and fails on odd ones."""


def decode_image(file: ImageFile, shape: ImageShape, framing: Framing = "stretch") -> np.ndarray:
    """Read an image as a viewer shows it, and bring it to a model's shape.

    EXIF rotation is applied and transparency becomes white. 16-bit grey keeps its precision. Two
    channels are the left and right halves of a stereo pair.

    Args:
        file: A path, encoded bytes, an open file or a Pillow image.
        shape: The height, width and channels that are wanted.
        framing: `"stretch"` fills the shape. `"pad"` keeps the proportions, between grey bars.
            `"crop"` first cuts off up to a third of the image, evenly at both ends, to spare them.
            `"ink"` crops to one written character, and sets it as MNIST's digits are.

    Returns:
        An array of that shape, with float32 pixels from 0 to 255.

    >>> from PIL import Image
    >>> Image.new("RGB", (640, 480), "red").save("red.png")
    >>> pixels = kc.decode_image("red.png", (32, 32, 3))
    >>> pixels.shape, pixels[0, 0].tolist()
    ((32, 32, 3), [255.0, 0.0, 0.0])
    """
    check_choice("framing", framing, get_args(Framing))
    height, width, channels = shape
    if channels > 3:
        raise ValueError(f"Image files have at most 3 channels, but {channels} are needed.")
    views = 2 if channels == 2 else 1
    if views == 2 and framing != "stretch":
        raise ValueError(f"A stereo pair can only be stretched. The framing is {framing!r}.")
    with _opened(file) as opened:
        if opened is not file and framing != "ink":
            opened.draft(None, (2 * max(height, views * width),) * 2)
        image = _as_viewed(opened, channels)
        if views == 2 and abs(image.width / image.height * height / width - 2) > 0.1:
            raise ValueError(
                f"the model takes a stereo pair side by side, shaped like {2 * width}x{height}"
            )
        image = _framed(image, height, views * width, framing)
    pixels = np.asarray(image, "float32").reshape(height, views, width, -1)
    pixels = pixels.clip(0, 255)  # bicubic weights overshoot in 16-bit images
    return np.broadcast_to(pixels.swapaxes(1, 2).reshape(height, width, -1), shape)


def own_pixels(file: ImageFile) -> bytes:
    """The whole image at its own size, which is the same in every lossless format."""
    with _opened(file) as opened:
        image = _as_viewed(opened, 3)
        return f"{image.size}".encode() + image.tobytes()


def on_threads[Result](
    function: Callable[[Any], Result], files: Sequence[ImageFile]
) -> Iterator[Result]:
    """A function of each file in turn, with only a few results waiting at a time."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        for start in range(0, len(files), 256):
            some = files[start : start + 256]
            yield from (map if all(map(_is_tiny, some)) else pool.map)(function, some)


def _is_tiny(file: ImageFile) -> bool:
    """The work on such a file is mostly Python's, for which threads only wait on each other."""
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    return path is not None and path.is_file() and path.stat().st_size < TINY_BYTES


def decode_images(
    files: Sequence[ImageFile], shape: ImageShape, framing: Framing
) -> Iterator[np.ndarray]:
    """`decode_image` for each file in turn, on several threads."""
    return on_threads(lambda file: decode_image(file, shape, framing), files)


class Survey(NamedTuple):
    """What the headers of some files say."""

    side: int
    """The median longer side."""
    channels: int
    deep: bool = False


def survey(files: Sequence[ImageFile]) -> Survey:
    """Read every file's header. The images have one channel only if all are grey."""
    sides, colour, deep = [], False, False
    for file in files:
        with _opened(file) as image:
            sides.append(max(image.size))
            colour |= image.mode == "P" or Image.getmodebase(image.mode) != "L"
            deep |= _is_deep(image)
    return Survey(statistics.median_low(sides), 3 if colour else 1, deep)


def store_images(
    files: Sequence[ImageFile],
    image_size: int | Sequence[int] | None = None,
    channels: int | None = None,
    framing: Framing = "stretch",
) -> DiskImages:
    """Decode files once, into a temporary file. Every header is checked before any is decoded.

    Args:
        image_size: A side, or a height and a width. By default the images' median longer side,
            up to 64.
        channels: 1, 3, or 2 for stereo pairs. By default 1 if every file is grey.
    """
    if image_size is not None and max(per_axis("image_size", image_size, 2)) > MAX_SIDE:
        raise ValueError(f"`image_size` may be at most {MAX_SIDE}. Received: {image_size}")
    check_choice("number of channels", 1 if channels is None else channels, (1, 2, 3))
    found = survey(files)
    height, width = per_axis("image_size", image_size or min(found.side, DEFAULT_SIDE), 2)
    shape, dtype = (height, width, channels or found.channels), "float32" if found.deep else "uint8"
    return DiskImages.write(decode_images(files, shape, framing), shape, dtype)


def _as_viewed(opened: Image.Image, channels: int) -> Image.Image:
    """Upright and opaque, at its own size."""
    opened.load()  # which turns a TIFF, and takes its orientation away
    tags = opened.getexif()
    turn = _TURNS.get(tags.get(ExifTags.Base.Orientation, 1))
    image = opened if turn is None else opened.transpose(turn)
    if _is_deep(image):
        values = np.asarray(image, "float32") / 257
        if not 0 <= values.min() <= values.max() <= 255:
            raise ValueError("its values do not fit in 16 bits")
        zero_is_white = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
        image = Image.fromarray(255 - values if zero_is_white else values)
    else:
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("RGB" if channels == 3 else "L")
    return image


def _framed(image: Image.Image, height: int, width: int, framing: Framing) -> Image.Image:
    if framing == "ink":
        return centred_ink(image, height, width)
    if framing == "stretch":
        return resized(image, width, height, Image.Resampling.BILINEAR)
    fits, fills = sorted((height / image.height, width / image.width))
    scale = min(fits * ZOOM[framing], fills)
    columns, rows = (max(int(side * scale + ROUND_UP), 1) for side in image.size)
    frame = Image.new(
        image.mode, (width, height), (PADDING,) * 3 if image.mode == "RGB" else PADDING
    )
    # A pretrained backbone makes far more mistakes on small images that are enlarged bilinearly.
    fitted = resized(image, columns, rows, Image.Resampling.BICUBIC)
    frame.paste(fitted, ((width - columns) // 2, (height - rows) // 2))
    return frame


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I")


@contextlib.contextmanager
def _opened(file: ImageFile) -> Iterator[Image.Image]:
    """Open an image, and name it in any error that reading it raises."""
    name = file if isinstance(file, str | os.PathLike) else "the image"
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    try:
        with contextlib.ExitStack() as stack:
            if not isinstance(file, Image.Image):
                source = io.BytesIO(file) if isinstance(file, bytes) else file
                file = stack.enter_context(Image.open(source, "r", FORMATS))
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if file.mode == "F":
                raise ValueError("floating-point pixels have no fixed range; save 8 or 16 bits")
            yield file
    except Image.DecompressionBombError as error:
        raise ValueError(f"Cannot read {name}: the limit is {MAX_PIXELS:,} pixels.") from error
    except Image.UnidentifiedImageError as error:
        raise ValueError(
            f"Cannot read {name}: it is not a {', '.join(FORMATS)} image. "
            "Convert DICOM, HEIC and raw files first."
        ) from error
    except Exception as error:  # a damaged file can make a decoder raise anything
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {name}: {reason}.") from error
