"""Starts `keras-capsules` with oneDNN on and the libraries' logging turned down.

This lies outside the package because it must run before the package imports TensorFlow, and
because importing a library should not change its user's settings.
"""

import logging
import os
import runpy
import sys
import warnings
from pathlib import Path


def main() -> int:
    # Help and mistakes are answered here, without the seconds that importing Keras takes.
    parser = runpy.run_path(str(Path(__file__).with_name("keras_capsules") / "cli" / "parser.py"))
    parser["parse_arguments"]()
    # TensorFlow leaves oneDNN off on processors without neural-network extensions. It trains
    # faster there too, and the package's own predictions avoid its slow case (`smallest_batch`).
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Both backends would otherwise take nearly all of a GPU's memory at the start.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "0":  # the user asks for the libraries' own logs
        from keras_capsules import cli

        return cli.main()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"  # a parent that imported TensorFlow has set it to 1
    warnings.simplefilter("ignore")
    # Some of TensorFlow's greetings are written before it reads that setting.
    stderr = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        from keras_capsules import cli
    except KeyboardInterrupt:
        return 130
    finally:
        os.dup2(stderr, 2)
    logging.disable(logging.WARNING)
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
