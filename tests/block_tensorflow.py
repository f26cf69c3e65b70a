"""A pytest plugin (`-p tests.block_tensorflow`) that makes `import tensorflow` fail."""

import sys

sys.modules["tensorflow"] = None
