"""Commands that measure the package; run them with `python -m` from the repository root."""
