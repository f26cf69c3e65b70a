"""What this process runs on."""

import contextlib
import functools
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from importlib import metadata

import archspec.cpu.detect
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


def has_onednn() -> bool:
    """Whether TensorFlow runs oneDNN's kernels, which it decides once, as it is imported."""
    if keras.backend.backend() != "tensorflow":
        return False
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled

    return IsMklEnabled()


def has_bfloat16() -> bool:
    """Whether products are faster in bfloat16, which takes both the processor and oneDNN."""
    return has_onednn() and "avx512_bf16" in _cpu_features()


def smallest_batch() -> int:
    """The fewest images that convolve at full speed.

    For a single image, TensorFlow asks oneDNN to leave the kernel's layout as it is. Without
    AVX-512, only oneDNN's reference code can do that, which is a hundred times slower.
    """
    features = _cpu_features()
    return 2 if has_onednn() and "avx2" in features and "avx512f" not in features else 1


@functools.cache
def _cpu_features() -> set[str]:
    return archspec.cpu.detect.detected_info().features


def unused_gpu() -> str | None:
    """Advice, if an NVIDIA driver is installed and not hidden, but the backend found no GPU."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not shutil.which("nvidia-smi") or gpu_names():
        return None
    return (
        f"This machine has an NVIDIA driver, but {keras.backend.backend()} could not load CUDA or "
        "found no GPU, so this run is on the CPU. Install the cuda extra, or set "
        "TF_CPP_MIN_LOG_LEVEL=0 to see why."
    )


@contextlib.contextmanager
def exact_float32() -> Iterator[None]:
    """Keeps recent GPUs from rounding float32 products to TensorFloat-32, about 0.001."""
    if keras.backend.backend() == "jax":
        with sys.modules["jax"].default_matmul_precision("highest"):
            yield
        return
    config = sys.modules["tensorflow"].config.experimental
    before = config.tensor_float_32_execution_enabled()
    config.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        config.enable_tensor_float_32_execution(before)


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
