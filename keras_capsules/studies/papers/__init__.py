"""The tables of the papers that this package implements, as runs."""
