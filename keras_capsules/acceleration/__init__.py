"""A faster twin of a model for CPUs, and the forms of a convolution that it uses."""

from keras_capsules.acceleration.twin import accelerate

__all__ = ["accelerate"]
