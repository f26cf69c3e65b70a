"""Draw the diagram of docs/idea.md. The inputs are made up, and the package computes the rest.

python docs/images/idea.py
"""

from pathlib import Path

import numpy as np
from scipy import stats

from keras_capsules import ops
from keras_capsules._figures import new_figure, save_figure

BLUE, ORANGE, GREEN, GREY = "C0", "C1", "C2", "0.45"


def polar(length, degrees):
    angle = np.radians(degrees)
    return np.stack([length * np.cos(angle), length * np.sin(angle)], -1).astype("float32")


def arrow(axes, start, vector, colour, width):
    style = {"arrowstyle": "-|>", "color": colour, "lw": width, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", np.add(start, vector), start, arrowprops=style)


def board(axes, title):
    axes.set(xlim=(0, 5), ylim=(-1.75, 1.45), aspect="equal")
    axes.set_title(title, loc="left", weight="bold")
    axes.axis("off")


def capsule(axes):
    board(axes, "1. A capsule is a vector")
    cases = {
        "an upright stroke:\nlong": (0.92, 90),
        "a tilted stroke:\nas long, but turned": (0.92, 50),
        "hardly any stroke:\nshort": (0.25, 90),
    }
    around = polar(0.75, np.arange(361))
    for x, (label, (length, degrees)) in zip((0.8, 2.5, 4.2), cases.items(), strict=True):
        axes.plot(*np.transpose(around + np.array([x, 0.45])), ":", color=GREY, lw=1)
        arrow(axes, (x, 0.45), polar(0.75 * length, degrees), BLUE, 2.5)
        stroke = np.array([x, -0.75]) + np.outer([-1, 1], polar(0.22, degrees))
        axes.plot(*stroke.T, color="black", lw=6, alpha=length**1.5, solid_capstyle="round")
        axes.text(x, -1.15, label, ha="center", va="top")


def routing(axes):
    board(axes, "2. Routing follows the votes that agree")
    votes = polar(1.0, [[38, 50, 62, 74, 200], [15, 95, 150, 215, 290]])
    found = ops.dynamic_routing(np.ones((1, 5, 1), "float32"), votes.transpose(0, 2, 1)[None])
    parents, couplings = np.array(found.parents[0]), np.array(found.couplings[0]).T
    labels = "four of five votes agree:\na long parent", "the votes scatter:\na short parent"
    for j, x in enumerate((1.3, 3.7)):
        for vote, coupling in zip(votes[j], couplings[j], strict=True):
            arrow(axes, (x, 0), vote, "0.65", 0.4 + 2 * coupling)
        arrow(axes, (x, 0), parents[j], ORANGE, 3.5)
        axes.text(x, -1.15, labels[j], ha="center", va="top")
    axes.text(0, 1.2, "grey: votes, as thick as their couplings", color=GREY)
    axes.text(5, 1.2, "orange: the parent", color=ORANGE, ha="right")


def voting(axes):
    def capsules(means, deviations, dim):
        quantiles = stats.norm.ppf((np.arange(dim) + 0.5) / dim)
        return np.exp(np.c_[means] + np.c_[deviations] * quantiles)[None].astype("float32")

    def draw(values, **style):
        logs, (mu, variance) = np.linspace(-4, 3, 400), map(np.ravel, ops.lognormal_moments(values))
        return axes.plot(logs, stats.norm.pdf(logs[:, None], mu, np.sqrt(variance)), **style)

    rng = np.random.default_rng(0)
    children = capsules(rng.normal(0, 0.3, 12), rng.uniform(0.55, 0.8, 12), 8)
    parents = capsules([0.2, -2.0, 0.0], [0.9, 0.7, 0.25], 16)
    scores = np.ravel(ops.entropy_voting(children, parents))
    draw(children, color="0.8", lw=1)[0].set_label("the children")
    names = "a wide parent that fits", "a parent that does not fit", "a narrow parent"
    for j, colour in enumerate((ORANGE, BLUE, GREEN)):
        label = f"{names[j]} scores {scores[j]:.1f}".replace("-", "−")
        draw(parents[:, j], color=colour, lw=2.5, label=label)
    axes.set(xlabel="logarithm of a capsule's values", ylabel="density", yticks=[])
    axes.set_ylim(0, 2.4)
    axes.set_title("3. Entropy voting scores each parent", loc="left", weight="bold")
    axes.legend(frameon=False, loc="upper left")


def dilution(axes):
    lengths = np.linspace(0, 8, 400, dtype="float32")
    curves = {
        "squash": (ops.squash, BLUE),
        "power activation": (ops.power_activation, GREEN),
        "CI-squash": (ops.ci_squash, ORANGE),
    }
    axes.axvspan(0, 1.5, color="0.93")
    axes.text(0.75, 1.02, "weak\ncapsules", ha="center", va="top", color=GREY)
    for label, (function, colour) in curves.items():
        axes.plot(lengths, ops.length(function(lengths[:, None])), colour, lw=2.5, label=label)
    axes.set(xlabel="length before the activation", ylabel="length after it", xlim=(0, 8))
    axes.set_title("4. Against dilution, weak capsules stay short", loc="left", weight="bold")
    axes.legend(frameon=False, loc="lower right")


if __name__ == "__main__":
    figure, panels = new_figure(10, 6.8, 2, 2)
    for draw_panel, panel in zip((capsule, routing, voting, dilution), panels, strict=True):
        draw_panel(panel)
    save_figure(figure, Path(__file__).with_suffix(".png"))
