"""The catalogue's MNIST models as a competent user would write them in PyTorch.

They are `baselines.py` over again, and need none of this package.
"""

import itertools
import math

import torch
from torch import nn
from torch.nn import functional

CLASSES = 10


def squash(x):
    length = x.norm(dim=-1, keepdim=True)
    return x * (length / (1 + length * length))


def exponential_squash(x):
    length = x.norm(dim=-1, keepdim=True) + 1e-7
    return x * ((1 - torch.exp(-length)) / length)


def block(channels, filters, kernel, stride=1, padding=0):
    convolution = nn.Conv2d(channels, filters, kernel, stride, padding)
    return nn.Sequential(convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(filters))


def capsules(maps, dim):
    """`(batch, channels, rows, columns)` as `(batch, capsules, dim)`."""
    return maps.permute(0, 2, 3, 1).reshape(len(maps), -1, dim)


def margin_loss(lengths, labels):
    present = functional.one_hot(labels, CLASSES)
    misses = present * (0.9 - lengths).relu() ** 2 + (1 - present) * (lengths - 0.1).relu() ** 2 / 2
    return misses.sum(1).mean()


class EntropyHead(nn.Module):
    def __init__(self, kernel, stride, children):
        super().__init__()
        self.depthwise = nn.Conv2d(128, 128 * 8, kernel, stride, groups=128)
        self.transposed = nn.ConvTranspose1d(children, CLASSES, 5, 2, 2, output_padding=1)

    def forward(self, x):
        children = functional.softplus(capsules(self.depthwise(x), 8).float())
        parents = functional.softplus(self.transposed(children).float())
        mu_i, var_i = self.moments(children[:, :, None])
        mu_j, var_j = self.moments(parents[:, None])
        table = (var_j / var_i).log() / 2 + (var_i + (mu_i - mu_j) ** 2) / (2 * var_j) - 0.5
        return (self.entropy(mu_i, var_i) + self.entropy(mu_j, var_j) - table).mean(1)

    def moments(self, x):
        mean = x.mean(-1, keepdim=True) + 1e-12
        variance = (x / mean - 1).square().mean(-1).log1p() + 1e-4
        return mean[..., 0].log() - variance / 2, variance

    def entropy(self, mu, variance):
        return mu + (2 * math.pi * math.e * variance).log() / 2


def entropy_capsnet():
    stem = block(1, 32, 5), block(32, 32, 5), block(32, 64, 7), block(64, 128, 7)
    return nn.Sequential(*stem, EntropyHead(4, 2, 1152))


def entropy_compact():
    return nn.Sequential(
        block(1, 32, 3, 2, 1),
        block(32, 32, 3, 1, 1),
        nn.MaxPool2d(2, ceil_mode=True),
        block(32, 64, 3, 1, 1),
        nn.MaxPool2d(2, ceil_mode=True),
        block(64, 128, 3, 1, 1),
        EntropyHead(3, 1, 512),
    )


class CapsNet(nn.Module):
    def __init__(self):
        super().__init__()
        first, primary = nn.Conv2d(1, 256, 9), nn.Conv2d(256, 256, 9, 2)
        self.stem = nn.Sequential(first, nn.ReLU(inplace=True), primary)
        self.kernel = nn.Parameter(0.1 * torch.randn(1152, 8, CLASSES, 16))

    def forward(self, x):
        children = squash(capsules(self.stem(x), 8))
        votes = torch.einsum("bid,idje->bjie", children, self.kernel).contiguous()
        logits = torch.zeros_like(votes[..., :1])
        for iteration in range(3):
            parents = squash(logits.softmax(1).mT @ votes)
            if iteration < 2:
                logits = logits + votes @ parents.mT
        return parents[:, :, 0].float().norm(dim=-1)


class EfficientCapsNet(nn.Module):
    def __init__(self):
        super().__init__()
        blocks = block(1, 32, 5), block(32, 64, 3), block(64, 64, 3), block(64, 128, 3, 2)
        self.stem = nn.Sequential(*blocks, nn.Conv2d(128, 128, 9, groups=128))
        self.kernel = nn.Parameter(0.1 * torch.randn(16, 8, CLASSES, 16))
        self.bias = nn.Parameter(torch.zeros(CLASSES, 16))

    def forward(self, x):
        children = exponential_squash(capsules(self.stem(x), 8).float())
        votes = torch.einsum("bid,idje->bjie", children, self.kernel)
        couplings = ((votes @ votes.mT).sum(-1) / 4).softmax(1) + self.bias
        return exponential_squash((couplings[..., None] * votes).sum(2)).norm(dim=-1)


class HomogeneousBranch(nn.Module):
    def __init__(self, filters, side):
        super().__init__()
        self.convolutions = nn.Sequential()
        for sizes in itertools.pairwise(filters):
            self.convolutions += nn.Sequential(
                nn.Conv2d(*sizes, 3, bias=False), nn.BatchNorm2d(sizes[1]), nn.ReLU(inplace=True)
            )
        self.kernel = nn.Parameter(0.05 * torch.randn(filters[-1], side * side, CLASSES))
        self.norm = nn.BatchNorm1d(filters[-1])

    def forward(self, x):
        x = self.convolutions(x)
        parents = torch.einsum("bdi,dij->bdj", x.flatten(2), self.kernel)
        return x, self.norm(parents).relu().float().norm(dim=1)


class HVCCapsNet(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = ((1, 32, 48, 64), 22), ((64, 80, 96, 112), 16), ((112, 128, 144, 160), 10)
        self.branches = nn.ModuleList(HomogeneousBranch(*each) for each in sizes)
        self.norm = nn.BatchNorm1d(3)

    def forward(self, x):
        lengths = []
        for branch in self.branches:
            x, length = branch(x)
            lengths.append(length)
        return self.norm(torch.stack(lengths, 1)).sum(1)


MODELS = {
    "entropy_capsnet": (entropy_capsnet, functional.cross_entropy),
    "capsnet": (CapsNet, margin_loss),
    "entropy_compact": (entropy_compact, functional.cross_entropy),
    "efficient_capsnet": (EfficientCapsNet, margin_loss),
    "hvc_capsnet": (HVCCapsNet, functional.cross_entropy),
}
