"""What this process runs on."""

import os
import platform
import sys
from importlib import metadata

import archspec.cpu
import keras

from keras_capsules.version import __version__


def gpu_names() -> list[str]:
    """The GPUs that the Keras backend will use."""
    if keras.backend.backend() == "jax":
        import jax

        return [each.device_kind for each in jax.local_devices() if each.platform == "gpu"]
    import tensorflow as tf

    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return [each.get("device_name", "GPU") for each in details]


def describe_device() -> str:
    """The GPUs by name, or else the CPU."""
    if gpus := gpu_names():
        return f"GPU ({len(gpus)} x {gpus[0]})"
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    brand = archspec.cpu.brand_string() or platform.machine()
    return f"CPU ({brand}, {cores} core{'s' * (cores != 1)})"


def library_versions() -> dict[str, str]:
    """The versions that decide a result."""
    backend = keras.backend.backend()
    return {
        "keras_capsules": __version__,
        "python": platform.python_version(),
        "keras": keras.__version__,
        "backend": f"{backend} {sys.modules[backend].__version__}",
        "numpy": metadata.version("numpy"),
    }
