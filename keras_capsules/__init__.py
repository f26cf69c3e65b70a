"""Capsule networks for Keras 3."""

from keras_capsules import layers, losses, metrics, ops
from keras_capsules.models import create_model
