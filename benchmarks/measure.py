"""Timing, peak memory and result files, for all the benchmarks."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import keras

from keras_capsules.hardware import describe_device, gpu_names, has_bfloat16, library_versions

RESULTS = Path(__file__).with_name("results")
LAUNCHER = Path(__file__).resolve().parents[1] / "keras_capsules_launcher.py"


def peak_megabytes(call):
    """The most memory that one call's tensors take at once. Only TensorFlow counts this."""
    if keras.backend.backend() != "tensorflow":
        return None
    import tensorflow as tf

    device = "GPU:0" if gpu_names() else "CPU:0"
    tf.config.experimental.reset_memory_stats(device)
    before = tf.config.experimental.get_memory_info(device)["current"]
    call()
    return round((tf.config.experimental.get_memory_info(device)["peak"] - before) / 1e6)


def append_row(path, row, record=None):
    """Add a result to a CSV, with the hardware and versions in a run's record, or else ours."""
    row = row | {"hardware": describe_device(), "bfloat16": has_bfloat16()} | library_versions()
    row |= {"hardware": record["hardware"], **record["versions"]} if record else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", newline="") as file:
        writer = csv.DictWriter(file, row, lineterminator="\n")
        if not file.tell():
            writer.writeheader()
        writer.writerow(row)


class Timed(NamedTuple):
    seconds: float
    peak_mb: int
    epoch_ends: list[float]


def timed_train(arguments, cwd):
    """Run `keras-capsules train` from start to exit, passing its output on."""
    command, began, ends = [sys.executable, LAUNCHER, "train", *arguments], time.perf_counter(), []
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            ends += [time.perf_counter()] * line.startswith("epoch")
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: keras-capsules train {' '.join(arguments)}")
    return Timed(round(time.perf_counter() - began, 1), usage.ru_maxrss // 1024, ends)
