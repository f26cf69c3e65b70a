"""Each catalogue model as a competent user would write it from its paper.

Everything is float32 and built from stock Keras layers and `keras.ops`: routing forms the votes,
and entropy voting forms the child-by-parent table. Nothing here comes from `keras_capsules`.
"""

import math

import keras
from keras import layers, ops


def norm(x, keepdims=False):
    return ops.sqrt(ops.sum(ops.square(x), axis=-1, keepdims=keepdims) + 1e-7)


def squash(x):
    n = norm(x, keepdims=True)
    return x * (n / (1 + n * n))


def exponential_squash(x):
    n = norm(x, keepdims=True)
    return x * ((1 - ops.exp(-n)) / n)


class Routing(keras.Layer):
    def __init__(self, parents, dim=16):
        super().__init__()
        self.parents, self.dim = parents, dim

    def build(self, shape):
        initializer = keras.initializers.TruncatedNormal(stddev=0.1)
        self.kernel = self.add_weight((shape[1], shape[2], self.parents, self.dim), initializer)

    def call(self, children):
        votes = ops.einsum("bid,idje->bjie", children, self.kernel)
        logits = ops.zeros_like(votes[..., 0])
        for iteration in range(3):
            couplings = ops.softmax(logits, axis=1)
            parents = squash(ops.einsum("bji,bjie->bje", couplings, votes))
            if iteration < 2:
                logits = logits + ops.einsum("bje,bjie->bji", parents, votes)
        return parents


class AttentionRouting(Routing):
    def build(self, shape):
        super().build(shape)
        self.bias = self.add_weight((self.parents, shape[1]), "zeros")

    def call(self, children):
        votes = ops.einsum("bid,idje->bjie", children, self.kernel)
        attention = ops.sum(ops.einsum("bjie,bjke->bjik", votes, votes), axis=-1)
        couplings = ops.softmax(attention / math.sqrt(self.dim), axis=1) + self.bias
        return exponential_squash(ops.einsum("bji,bjie->bje", couplings, votes))


class Homogeneous(keras.Layer):
    def __init__(self, parents):
        super().__init__()
        self.parents = parents

    def build(self, shape):
        self.kernel = self.add_weight((self.parents, *shape[1:]), "random_normal")

    def call(self, children):
        return ops.einsum("bid,jid->bjd", children, self.kernel)


class Voting(keras.Layer):
    def call(self, inputs):
        mu_i, var_i = (each[:, :, None] for each in self.moments(inputs[0]))
        mu_j, var_j = (each[:, None, :] for each in self.moments(inputs[1]))
        table = ops.log(var_j / var_i) / 2 + (var_i + ops.square(mu_i - mu_j)) / (2 * var_j) - 0.5
        return ops.mean(self.entropy(mu_i, var_i) + self.entropy(mu_j, var_j) - table, axis=1)

    def moments(self, x):
        mean = ops.mean(x, axis=-1) + 1e-12
        variance = ops.log1p(ops.var(x, axis=-1) / ops.square(mean)) + 1e-4
        return ops.log(mean) - variance / 2, variance

    def entropy(self, mu, variance):
        return mu + ops.log(2 * math.pi * math.e * variance) / 2


def depthwise_children(x, kernel=4, stride=2):
    x = layers.DepthwiseConv2D(kernel, stride, depth_multiplier=8, activation="softplus")(x)
    return layers.Reshape((-1, 8))(x)


def transposed_parents(children, classes):
    x = layers.Reshape((8, 1, 1, -1))(layers.Permute((2, 1))(children))
    x = layers.Conv3DTranspose(classes, (5, 1, 1), (2, 1, 1), "same", activation="softplus")(x)
    return layers.Permute((2, 1))(layers.Reshape((16, classes))(x))


def primary_capsules(x):
    return layers.Reshape((-1, 8))(layers.Conv2D(256, 9, 2)(x))


def convolutions(x, blocks, padding="valid"):
    for filters, kernel, stride in blocks:
        x = layers.Conv2D(filters, kernel, stride, padding, activation="relu")(x)
        x = layers.BatchNormalization()(x)
    return x


def paper_stem(x, large):
    return convolutions(x, [(32, 5, 1), (32, 5, 1), (64, 7, 1), (128, 7, 2 if large else 1)])


def cropped(x, resize, crop):
    return layers.CenterCrop(crop, crop)(layers.Resizing(resize, resize)(x))


def entropy_head(children, classes):
    return layers.Softmax()(Voting()([children, transposed_parents(children, classes)]))


def entropy_capsnet(x, classes, large):
    return entropy_head(depthwise_children(paper_stem(x, large), 4, 4 if large else 2), classes)


def entropy_compact(x, classes, large):
    if large:
        x = layers.Resizing(48, 48)(x)
    x = convolutions(x, [(32, 3, 2), (32, 3, 1)], "same")
    for filters in (64, 128):
        x = convolutions(layers.MaxPooling2D(padding="same")(x), [(filters, 3, 1)], "same")
    return entropy_head(depthwise_children(x, *((4, 2) if large else (3, 1))), classes)


def cnn(x, classes, large):
    return layers.Dense(classes, "softmax")(layers.Flatten()(paper_stem(x, large)))


def capsnet(x, classes, large):
    x = layers.Conv2D(256, 9, activation="relu")(cropped(x, 48, 32) if large else x)
    return norm(Routing(classes)(squash(primary_capsules(x))))


def efficient_capsnet(x, classes, large):
    if large:
        x = cropped(x, 64, 48)
        for block in [(32, 7, 2), (64, 3, 1), (64, 3, 1), (128, 3, 2)]:
            x = layers.GroupNormalization(-1)(layers.LeakyReLU(0.3)(layers.Conv2D(*block)(x)))
    else:
        x = convolutions(x, [(32, 5, 1), (64, 3, 1), (64, 3, 1), (128, 3, 2)])
    x = layers.Reshape((16, 8))(layers.DepthwiseConv2D(x.shape[1])(x))
    return norm(AttentionRouting(classes)(exponential_squash(x)))


def hvc_capsnet(x, classes, large):
    def norm_relu(x):
        return layers.ReLU()(layers.BatchNormalization(scale=False)(x))

    x, lengths = cropped(x, 48, 32) if large else x, []
    for filters in range(32, 161, 16):
        x = norm_relu(layers.Conv2D(filters, 3, use_bias=False)(x))
        if filters in (64, 112, 160):
            lengths.append(norm(norm_relu(Homogeneous(classes)(layers.Reshape((-1, filters))(x)))))
    merged = layers.BatchNormalization(scale=False)(ops.stack(lengths, axis=-1))
    return layers.Softmax()(ops.sum(merged, axis=-1))


MODELS = {
    build.__name__: build
    for build in (entropy_capsnet, entropy_compact, cnn, capsnet, efficient_capsnet, hvc_capsnet)
}


def literal_model(name, input_shape, classes):
    """The baseline for a catalogue model: its MNIST shape, or its smallNORB shape at 96x96."""
    images = keras.Input(input_shape)
    scores = MODELS[name](layers.Rescaling(1 / 255)(images), classes, large=input_shape[0] == 96)
    return keras.Model(images, scores)
