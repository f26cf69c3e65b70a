"""A 3x3 capsule convolution under each router, as a competent user would write it from its paper.

The votes are `(batch, rows, columns, children, parents, 16)`, and each equation is one broadcast
over them. Nothing here comes from `keras_capsules`, apart from the digamma that Keras lacks.
"""

import math

import keras
import numpy as np
from keras import ops

from benchmarks.speed.baselines import squash
from keras_capsules.ops.numerics import digamma

CHILDREN, PARENTS = 3, 4


def total(x):
    return ops.sum(x, CHILDREN, keepdims=True)


def over_pose(x):
    return ops.sum(x, -1, keepdims=True)


class Literal(keras.Layer):
    def __init__(self, routing, parents):
        super().__init__()
        self.routing, self.parents = routing, parents

    def build(self, shapes):
        self.types = shapes[1][-1]
        self.kernel = self.add_weight((9 * self.types, self.parents, 4, 4), "random_normal")
        if self.routing in ("em", "variational"):
            self.beta_a, self.beta_u = (self.add_weight((self.parents,), "zeros") for _ in "au")
        if self.routing == "variational":
            plain = {"axis": PARENTS, "center": False, "scale": False, "epsilon": 1e-5}
            self.norms = [keras.layers.BatchNormalization(**plain) for _ in "pa"]
        if self.routing == "self":
            self.chooser = self.add_weight((9 * self.types, 16, self.parents), "zeros")
            self.bias = self.add_weight((9 * self.types, self.parents), "zeros")

    def call(self, inputs, training=False):
        poses, activations = map(self.windows, inputs)
        grid = poses.shape[1:4]
        votes = ops.einsum("nipq,ijqr->nijpr", ops.reshape(poses, (-1, grid[2], 4, 4)), self.kernel)
        votes = ops.reshape(votes, (-1, *grid, self.parents, 16))
        route = getattr(self, f"by_{self.routing}")
        poses, activations = route(votes, activations[..., None, None], poses, training)
        return [poses[:, :, :, 0], activations[:, :, :, 0, :, 0]]

    def windows(self, x):
        rows, columns = x.shape[1] - 2, x.shape[2] - 2
        taps = [x[:, r : r + rows, c : c + columns] for r, c in np.ndindex(3, 3)]
        return ops.concatenate(taps, axis=CHILDREN)

    def normalized(self, logits):
        """A softmax over the parents of all the windows that see a child."""
        weights = ops.exp(logits - ops.stop_gradient(ops.max(logits, (1, 2, 3, 4), keepdims=True)))
        taps = ops.split(ops.sum(weights, (PARENTS, 5)), 9, axis=CHILDREN)
        sums = sum(
            ops.pad(tap, [(0, 0), (r, 2 - r), (c, 2 - c), (0, 0)])
            for tap, (r, c) in zip(taps, np.ndindex(3, 3), strict=True)
        )
        return weights / (self.windows(sums)[..., None, None] + 1e-18)

    def by_em(self, votes, activations, poses, training):
        couplings = 1 / self.parents
        for step in (1, 2, 3):
            weights = couplings * activations
            count = total(weights) + 1e-8
            mean = total(weights * votes) / count
            squares = ops.square(votes - mean)
            variance = total(weights * squares) / count + 5e-4
            cost = count * over_pose(self.beta_u[:, None] + ops.log(variance) / 2)
            active = ops.sigmoid(0.01 * (1 - 0.95**step) * (self.beta_a[:, None] - cost))
            if step < 3:
                density = -over_pose(squares / (2 * variance)) - over_pose(ops.log(variance)) / 2
                couplings = self.normalized(ops.log(active) + density)
        return mean, active

    def by_variational(self, votes, activations, poses, training):
        couplings = ops.ones((self.parents, 1)) / self.parents
        for step in (1, 2, 3):
            weights = couplings * activations
            count = total(weights) + 1e-8
            mean = total(weights * votes) / count
            kappa, nu = 1 + count, 17 + count
            centre = count * mean / kappa
            scatter = 1 + total(weights * ops.square(votes - mean)) + centre * mean
            mixing = digamma(kappa) - digamma(ops.sum(kappa, PARENTS, keepdims=True))
            precision = over_pose(
                digamma((nu - np.arange(16.0, dtype="f")) / 2) - ops.log(scatter / 2)
            )
            if step < 3:
                distance = over_pose(ops.square(votes - centre) / scatter)
                couplings = self.normalized(mixing + precision / 2 - 8 / kappa - nu / 2 * distance)
        entropy = 8 * math.log(2 * math.pi * math.e) - precision / 2
        logits = (self.beta_a - self.beta_u)[:, None] - ops.exp(mixing) * entropy
        logits = self.norms[1](logits, training=training)
        return self.norms[0](centre, training=training), ops.sigmoid(logits)

    def by_self(self, votes, activations, poses, training):
        logits = ops.einsum("bhwid,idj->bhwij", poses, self.chooser) + self.bias
        weights = ops.softmax(logits)[..., None] * activations
        return total(weights * votes) / total(weights), total(weights) / total(activations)

    def by_dynamic(self, votes, activations, poses, training):
        logits = ops.zeros_like(activations) + ops.zeros((self.parents, 1))
        for step in (1, 2, 3):
            parents = self.squashed(logits, votes, activations)
            if step < 3:
                logits = logits + activations * over_pose(votes * parents)
        return split(parents)

    def by_uniform(self, votes, activations, poses, training):
        logits = ops.zeros_like(activations) + ops.zeros((self.parents, 1))
        return split(self.squashed(logits, votes, activations))

    def by_random(self, votes, activations, poses, training):
        logits = keras.random.normal((*ops.shape(votes)[:-1], 1), seed=0)
        return split(self.squashed(logits, votes, activations))

    def squashed(self, logits, votes, activations):
        return squash(total(self.normalized(logits) * activations * votes))


def split(parents):
    lengths = ops.sqrt(over_pose(ops.square(parents)))
    return parents / lengths, lengths
