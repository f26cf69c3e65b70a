"""Imports Keras, and has TensorFlow keep a pool of memory unless the user has said otherwise."""

import os
import sys

from keras_capsules import _keras_first  # noqa: F401
from keras_capsules.hardware import has_onednn

if "tensorflow" in sys.modules and not has_onednn():
    # Without oneDNN, it would ask the system anew for each large tensor.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(2**24))  # in place of 64 GB
