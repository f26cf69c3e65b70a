"""Finding one written character in a photo, and setting it as MNIST sets its digits."""

import functools

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from keras_capsules.data.resampling import resized

BOX = 20 / 28
"""The share of the frame that the ink's longer side takes."""

WORKING_SIDE = 768
"""A larger photo is shrunk to this first."""

THRESHOLD = 0.35
"""Ink differs from the paper by this share of the strongest difference."""

STROKE = 1 / 12
"""Thinner strokes are widened to this share of the ink's longer side."""


def centred_ink(image: Image.Image, height: int, width: int) -> Image.Image:
    """Light ink on black, scaled to `BOX`, with its centre of mass in the middle."""
    grey = image.convert("F")
    if grey.size == (width, height) and _is_set(np.asarray(grey)):
        return grey
    grey.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BOX)
    ink = _character(_ink(np.asarray(grey)))
    if not ink.any():
        return Image.new("F", (width, height))
    glyph = Image.fromarray(np.uint8(255 * ink))
    glyph = _widened(glyph.crop(glyph.getbbox()))
    scale = BOX * min(height, width) / max(glyph.size)
    columns, rows = (max(round(side * scale), 1) for side in glyph.size)
    glyph = resized(glyph, columns, rows, Image.Resampling.LANCZOS)
    row, column = _centre(np.asarray(glyph, "float32"))
    frame = Image.new("L", (width, height))
    frame.paste(glyph, (round(width / 2 - column), round(height / 2 - row)))
    return frame.convert("F")


def _is_set(pixels: np.ndarray) -> bool:
    """Whether an image is as MNIST's are already."""
    if not pixels.any() or np.median(pixels) > 0:
        return False
    extent = max(np.ptp(each) + 1 for each in pixels.nonzero()) / min(pixels.shape)
    centred = np.abs(_centre(pixels) - np.divide(pixels.shape, 2)).max() <= 1
    return bool(centred and abs(extent - BOX) < 0.2)


def _centre(ink: np.ndarray) -> np.ndarray:
    return (np.indices(ink.shape) * ink).sum(axis=(1, 2)) / max(ink.sum(), 1)


def _ink(pixels: np.ndarray) -> np.ndarray:
    """From 0 for paper to 1. The paper is a smooth surface, because light is seldom even."""
    terms, step = _cubic_terms(pixels.shape), max(max(pixels.shape) // 64, 1)
    some_terms, some = terms[::step, ::step].reshape(-1, 10), pixels[::step, ::step].ravel()
    apart = np.abs(some - np.median(pixels))
    for _ in range(4):
        paper = apart <= np.sort(apart)[int(0.7 * (len(apart) - 1))]
        fit = np.linalg.lstsq(some_terms[paper], some[paper])[0]
        apart = np.abs(some - some_terms @ fit)
    difference = pixels - terms @ fit
    ink = difference * np.sign(np.sum(difference * difference * difference))
    smooth = ndimage.uniform_filter(ink, 3) if step > 1 else ink  # of a sensor's noise
    if smooth.max() < 1:
        return np.zeros_like(ink)
    strong = smooth > THRESHOLD * smooth.max()
    return (ink / np.quantile(ink[strong], 0.7)).clip(0, 1) * strong


@functools.lru_cache(1)
def _cubic_terms(shape: tuple[int, ...]) -> np.ndarray:
    y, x = np.indices(shape, "float32") / max(shape)
    return np.stack([x**i * y**j for i in range(4) for j in range(4 - i)], axis=-1)


def _character(ink: np.ndarray) -> np.ndarray:
    """Drop specks: patches that have under a tenth of the ink of the heaviest one."""
    cell = max(max(ink.shape) // 48, 1)
    rows, columns = (np.arange(side) // cell for side in ink.shape)
    mass = np.zeros((rows[-1] + 1, columns[-1] + 1))
    np.add.at(mass, np.ix_(rows, columns), ink)
    patches, _ = ndimage.label(mass, np.ones((3, 3)))
    weights = np.bincount(patches.ravel(), mass.ravel())
    return ink * (weights >= weights.max() / 10)[patches][np.ix_(rows, columns)]


def _widened(glyph: Image.Image) -> Image.Image:
    """A pen's line would fade in the shrinking. Its width is its area over half its outline."""
    ink = np.pad(np.asarray(glyph, "float32") / 255, 1)
    stroke = 2 * ink.sum() / np.hypot(*np.gradient(ink)).sum()
    radius = max(round((STROKE * max(glyph.size) - stroke) / 2), 0)
    glyph = glyph.crop((-radius, -radius, glyph.width + radius, glyph.height + radius))
    for _ in range(radius):
        glyph = glyph.filter(ImageFilter.MaxFilter(3))
    return glyph
