"""Imports Keras with TensorFlow's faster settings for a CPU, unless the user has made their own."""

import os
import sys

if "tensorflow" not in sys.modules:
    # TensorFlow leaves oneDNN off on processors without neural-network extensions.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

from keras_capsules import _keras_first  # noqa: F401
from keras_capsules.hardware import has_onednn

if "tensorflow" in sys.modules and not has_onednn():
    # It then asks the system anew for each large tensor, where oneDNN would keep a pool of memory.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(2**24))  # in place of 64 GB
