"""The papers' equations as plain float64 loops, sharing no code with the package."""

import numpy as np
from numpy.linalg import norm


def moments(x, printed, epsilon):
    mean, variance = x.mean(), x.var()
    sigma2 = np.log(variance / mean**2 + 1) + epsilon  # Eq. 11
    if printed:  # Eq. 10
        return np.log(mean / np.sqrt(1 / (variance / mean**2 + epsilon))), sigma2
    return np.log(mean) - sigma2 / 2, sigma2


def entropy(mu, sigma2):  # Eq. 3
    return mu + 0.5 * np.log(2 * np.pi * np.e * sigma2)


def divergence(mu_p, sigma2_p, mu_q, sigma2_q):  # Eq. 6
    log_ratio = np.log(np.sqrt(sigma2_q) / np.sqrt(sigma2_p))
    return log_ratio + (sigma2_p + (mu_p - mu_q) ** 2) / (2 * sigma2_q) - 0.5


def entropy_voting(children, parents, terms, printed=False, epsilon=1e-4):  # Eq. 8
    scores = np.zeros(parents.shape[:2])
    for row, j in np.ndindex(scores.shape):
        for child in children[row]:
            p, q = moments(child, printed, epsilon), moments(parents[row, j], printed, epsilon)
            parts = {
                "child_entropy": entropy(*p),
                "parent_entropy": entropy(*q),
                "divergence": -divergence(*p, *q),
            }
            scores[row, j] += sum(parts[term] for term in terms) / children.shape[1]
    return scores


def squash(s):
    return norm(s) ** 2 / (1 + norm(s) ** 2) * s / norm(s)


def ci_squash(s, bar, power):
    return ((-max(-norm(s) + bar, 0) + bar) / bar) ** power * s / norm(s)


def power_activation(s, n):
    u = squash(s)
    return norm(u) ** n * u / norm(u)


def exponential_squash(s):
    return (1 - 1 / np.exp(norm(s))) * s / norm(s)


def dynamic_routing(u, matrices, bias, iterations, leaky):
    """One example. `matrices[i][j]` maps child i to its vote for parent j."""
    children, parents = len(u), len(bias)
    votes = [[matrices[i][j] @ u[i] for j in range(parents)] for i in range(children)]
    b = np.zeros((children, parents))
    for _ in range(iterations):
        c = np.exp(b) / (np.exp(b).sum(axis=1, keepdims=True) + leaky)
        v = [
            squash(sum(c[i, j] * votes[i][j] for i in range(children)) + bias[j])
            for j in range(parents)
        ]
        for i, j in np.ndindex(b.shape):
            b[i, j] += votes[i][j] @ v[j]
    return np.array(v), c, np.array(votes)


def self_attention_routing(u, kernel, bias):
    """One example."""
    parents, children, _, dim = kernel.shape
    votes = [[u[i] @ kernel[j, i] for i in range(children)] for j in range(parents)]
    a = np.array([[sum(vote @ other for other in row) for vote in row] for row in votes])
    c = np.exp(a / np.sqrt(dim))
    c = c / c.sum(axis=0) + bias[..., 0]
    return np.array([exponential_squash(c[j] @ np.array(votes[j])) for j in range(parents)])
