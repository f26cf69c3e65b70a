"""What a target is: its encoding, its loss and its report.

An image has one class, given as a number, or several, given as a multi-hot row. A MultiMNIST
pair is such a row.
"""

from keras_capsules.tasks.report import Report

__all__ = ["Report"]
