"""Resizing that gives the same pixels in every release of Pillow."""

from PIL import Image


def resized(image: Image.Image, width: int, height: int, method: Image.Resampling) -> Image.Image:
    """Resize across, and then down.

    Pillow rounds between the two passes, and would choose their order by the image's shape. A
    stored run's checksums, and the resizing inside an export, depend on this order.
    """
    return image.resize((width, image.height), method).resize((width, height), method)
