"""The convolutional routers as float64 loops over one image, sharing no code with the package.

`poses` is `(height, width, types, dim)` and `activations` `(height, width, types)`. A child is
`(row, column, type)`, and so is a parent. Each dictionary of pairs has a key `(child, parent)`.
"""

import itertools

import numpy as np
from numpy import exp, log, pi
from numpy.linalg import norm
from scipy.special import digamma, expit, softmax

from tests.transcriptions import squash


class Graph:
    """Which child votes for which parent, and with what."""

    def __init__(self, poses, kernel, size, stride=1, transform="matrix", coordinates=0.0):
        height, width, types, _ = poses.shape
        self.grid = (height - size[0]) // stride + 1, (width - size[1]) // stride + 1
        self.types, self.votes, self.slot = kernel.shape[1], {}, {}
        self.parents = list(np.ndindex(*self.grid, self.types))
        for j, (slot, (row, column, kind)) in itertools.product(
            self.parents, enumerate(np.ndindex(*size, types))
        ):
            i = (j[0] * stride + row, j[1] * stride + column, kind)
            matrix = kernel[kind if len(kernel) == types else slot, j[2]]
            if transform == "matrix":
                vote = poses[i].reshape(matrix.shape) @ matrix
                vote[:2, -1] += coordinates * np.array([(row + 1) / height, (column + 1) / width])
            else:
                vote = poses[i] @ matrix
            self.votes[i, j], self.slot[i, j] = vote.ravel(), slot
        self.children_of = {j: [i for i, k in self.votes if k == j] for j in self.parents}

    def normalized(self, values):
        """Each child's values, divided by their sum over all its parents."""
        totals = {}
        for (i, _), value in values.items():
            totals[i] = totals.get(i, 0) + value
        return {(i, j): value / totals[i] for (i, j), value in values.items()}

    def statistics(self, j, couplings, activations):
        r = np.array([couplings[i, j] * activations[i] for i in self.children_of[j]])
        votes = np.array([self.votes[i, j] for i in self.children_of[j]])
        mean = r @ votes / r.sum()
        return r.sum(), mean, r @ (votes - mean) ** 2

    def stacked(self, poses, activations):
        """`(rows, columns, types, dim + 1)`, with the activation last."""
        rows = [[*poses[j], activations[j]] for j in self.parents]
        return np.reshape(rows, (*self.grid, self.types, -1))


def em(graph, activations, beta_a, beta_u, iterations, sharpness):
    couplings, mu, variance, a = dict.fromkeys(graph.votes, 1 / graph.types), {}, {}, {}
    for t in range(iterations):
        for j in graph.parents:
            count, mu[j], scatter = graph.statistics(j, couplings, activations)
            variance[j] = scatter / count + 5e-4
            cost = count * np.sum(beta_u[j[2]] + log(variance[j]) / 2)
            a[j] = expit(sharpness * (1 - 0.95 ** (t + 1)) * (beta_a[j[2]] - cost))
        densities = {
            (i, j): a[j]
            * np.prod(exp(-((v - mu[j]) ** 2) / (2 * variance[j])) / (2 * pi * variance[j]) ** 0.5)
            for (i, j), v in graph.votes.items()
        }
        couplings = graph.normalized(densities)
    return graph.stacked(mu, a)


def variational(graph, activations, beta_a, beta_u, iterations):
    """In inference, while the batch normalisations have their first statistics."""
    couplings, dim = (
        dict.fromkeys(graph.votes, 1 / graph.types),
        len(next(iter(graph.votes.values()))),
    )
    for _ in range(iterations):
        kappa, nu, m, s, mixing, precision = ({} for _ in range(6))
        for j in graph.parents:
            count, mu, scatter = graph.statistics(j, couplings, activations)
            kappa[j], nu[j], m[j] = 1 + count, dim + 1 + count, count * mu / (1 + count)
            s[j] = 1 + scatter + count * mu**2 / kappa[j]
        for j in graph.parents:
            at_position = sum(kappa[k] for k in graph.parents if k[:2] == j[:2])
            mixing[j] = digamma(kappa[j]) - digamma(at_position)
            precision[j] = (
                digamma((nu[j] - np.arange(dim)) / 2).sum() + dim * log(2) - log(s[j]).sum()
            )
        densities = {
            (i, j): exp(
                mixing[j]
                + precision[j] / 2
                - dim / 2 * (log(2 * pi) + 1 / kappa[j])
                - nu[j] / 2 * np.sum((v - m[j]) ** 2 / s[j])
            )
            for (i, j), v in graph.votes.items()
        }
        couplings = graph.normalized(densities)
    spread, a = np.sqrt(1 + 1e-5), {}
    for j in graph.parents:
        entropy = dim / 2 * log(2 * pi * np.e) - precision[j] / 2
        a[j] = expit((beta_a[j[2]] - beta_u[j[2]] - exp(mixing[j]) * entropy) / spread)
    return graph.stacked({j: m[j] / spread for j in m}, a)


def self_routing(graph, poses, activations, kernel, bias):
    couplings = {
        (i, j): softmax(poses[i] @ kernel[slot] + bias[slot])[j[2]]
        for (i, j), slot in graph.slot.items()
    }
    u, a = {}, {}
    for j in graph.parents:
        count, u[j], _ = graph.statistics(j, couplings, activations)
        a[j] = count / sum(activations[i] for i in graph.children_of[j])
    return graph.stacked(u, a)


def dynamic(graph, activations, iterations, draw=None):
    b = {(i, j): 0 if draw is None else draw[j[2], slot] for (i, j), slot in graph.slot.items()}
    for _ in range(iterations):
        c = graph.normalized({pair: exp(logit) for pair, logit in b.items()})
        v = {
            j: squash(sum(c[i, j] * activations[i] * graph.votes[i, j] for i in children))
            for j, children in graph.children_of.items()
        }
        b = {(i, j): b[i, j] + activations[i] * graph.votes[i, j] @ v[j] for i, j in b}
    return graph.stacked({j: v[j] / norm(v[j]) for j in v}, {j: norm(v[j]) for j in v})


def conv3d(capsules, kernel, bias, iterations):
    height, width, types, _ = capsules.shape
    padded = np.pad(capsules, [(1, 1), (1, 1), (0, 0), (0, 0)])
    votes = np.zeros((types, height, width, *bias.shape))
    for i, row, column in np.ndindex(types, height, width):
        patch = padded[row : row + 3, column : column + 3, i]
        votes[i, row, column] = np.tensordot(patch, kernel, 3).reshape(bias.shape)
    b = np.zeros(votes.shape[:-1])
    for _ in range(iterations):
        c = softmax(b, axis=(1, 2, 3))
        v = np.apply_along_axis(squash, -1, (c[..., None] * votes).sum(axis=0) + bias)
        b = b + (votes * v).sum(axis=-1)
    return v
