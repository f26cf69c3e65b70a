"""The layers whose capsules are `[poses, activations]`, against loops."""

import keras
import numpy as np
import pytest

import keras_capsules as kc
from tests import routing_transcriptions as loops
from tests.helpers import assert_close, assert_matches_transcription, to_numpy

ROUTERS = {
    "em": (kc.EMRouter(3, 2.0), lambda graph, _, a, *betas: loops.em(graph, a, *betas, 3, 2.0)),
    "variational": (
        "variational",
        lambda graph, _, a, *betas: loops.variational(graph, a, *betas, 3),
    ),
    "self": ("self", loops.self_routing),
    "dynamic": ("dynamic", lambda graph, _, a: loops.dynamic(graph, a, 3)),
    "uniform": ("uniform", lambda graph, _, a: loops.dynamic(graph, a, 1)),
    "random": ("random", lambda graph, _, a, draw: loops.dynamic(graph, a, 1, draw)),
}
every_router = pytest.mark.parametrize("name", ROUTERS)


def capsules(rng, *shape, dim=4):
    return [rng.normal(size=(*shape, dim)).astype("f"), rng.uniform(0.2, 1, shape).astype("f")]


def joined(outputs):
    return keras.ops.concatenate([outputs[0], outputs[1][..., None]], axis=-1)


def as_function(layer, inputs, rng):
    """The layer as a function of its inputs and trainable weights, and random values for those."""
    layer(inputs)

    def function(poses, activations, *weights):
        state = [each.value for each in layer.non_trainable_variables]
        return joined(layer.stateless_call(list(weights), state, [poses, activations])[0])

    return function, [rng.normal(0, 0.6, each.shape) for each in layer.trainable_variables]


def literal(name, layer, *geometry, **options):
    fixed = [layer.router.draw.numpy()] if name == "random" else []

    def function(poses, activations, kernel, *weights):
        graphs = (loops.Graph(each, kernel, *geometry, **options) for each in poses)
        images = zip(graphs, poses, activations, strict=True)
        return np.array([ROUTERS[name][1](*image, *weights, *fixed) for image in images])

    return function


@every_router
def test_values_and_gradients_equal_the_loops_over_overlapping_windows(name, rng):
    inputs, layer = capsules(rng, 1, 2, 3, 2), kc.ConvCapsule(2, 2, 1, ROUTERS[name][0])
    ours, weights = as_function(layer, inputs, rng)
    assert_matches_transcription(ours, literal(name, layer, (2, 2)), *inputs, *weights)


@every_router
@pytest.mark.parametrize(("padding", "transform"), [("valid", "matrix"), ("same", "vector")])
def test_strides_borders_and_children_without_a_parent(name, padding, transform, rng):
    inputs = capsules(rng, 2, 6, 5, 2, dim=16)
    more = {"pose_dim": 3} if transform == "vector" else {}
    layer = kc.ConvCapsule(3, 3, 2, ROUTERS[name][0], padding, transform, **more)
    ours, weights = as_function(layer, inputs, rng)
    weights = [each.astype("f") / 2 for each in weights]
    border = [(0, 0), (0, 1), (1, 1), (0, 0), (0, 0)]
    padded = [np.pad(x, border[: x.ndim]) for x in inputs] if padding == "same" else inputs
    expected = literal(name, layer, (3, 3), 2, transform)(
        *(x.astype("d") for x in padded), *weights
    )
    assert_close(ours(*inputs, *weights), expected, 3e-4)


@every_router
@pytest.mark.parametrize("shared", [True, False])
def test_class_capsules_equal_the_loops(name, shared, rng):
    inputs = capsules(rng, 2, 2, 3, 2, dim=16)
    layer = kc.ClassCapsule(3, ROUTERS[name][0], shared, coordinates=0.5)
    ours, weights = as_function(layer, inputs, rng)
    weights = [each.astype("f") / 2 for each in weights]
    expected = literal(name, layer, (2, 3), coordinates=0.5)(*inputs, *weights)
    assert_close(ours(*inputs, *weights), expected[:, 0, 0], 3e-4)
    assert_close(keras.ops.sum(layer.couplings(inputs), axis=2), np.ones((2, 12)))
    votes = loops.Graph(inputs[0][1], layer.kernel.numpy(), (2, 3), coordinates=0.5).votes
    assert_close(layer.votes(inputs)[1, 11, 2], votes[(1, 2, 1), (0, 0, 2)])


def test_conv3d_routing_equals_the_loops(rng):
    layer = kc.Conv3DRouting(3, 2)
    layer.build((None, 2, 3, 2, 2))
    assert_matches_transcription(
        lambda x, *weights: layer.stateless_call(list(weights), [], x)[0],
        lambda x, *weights: np.array([loops.conv3d(each, *weights, 3) for each in x]),
        *(rng.normal(size=shape) for shape in ((2, 2, 3, 2, 2), (3, 3, 2, 6), (3, 2))),
    )


def test_random_couplings_change_in_training_alone(rng):
    inputs, layer = capsules(rng, 1, 2, 2, 2), kc.ClassCapsule(3, "random")
    scores = [to_numpy(layer(inputs, training=each)[1]) for each in (False, False, True, True)]
    assert np.array_equal(*scores[:2])
    assert not np.allclose(*scores[2:])


@pytest.mark.parametrize(
    ("normalization", "axes"), [("type", (0, 1, 2, 4)), ("channel", (0, 1, 2))]
)
def test_primary_poses_are_a_normalised_convolution(normalization, axes, rng):
    maps = rng.normal(size=(4, 3, 3, 5)).astype("f")
    layer = kc.PrimaryPoses(2, 4, normalization=normalization, activation_offset=-1.0)
    poses, activations = layer(maps, training=True)

    def standard(x, axes):
        return (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)

    raw = (maps @ layer.pose_kernel.numpy()[0, 0]).reshape(4, 3, 3, 2, 4)
    assert_close(poses, standard(raw, axes))
    logits = standard(maps @ layer.activation_kernel.numpy()[0, 0], (0, 1, 2))
    assert_close(activations, 1 / (1 + np.exp(1 - logits)))


def test_layers_that_are_given_one_router_have_weights_of_their_own(rng):
    router = kc.EMRouter(iterations=2)
    first, second = kc.ConvCapsule(2, 1, routing=router), kc.ClassCapsule(3, router)
    second(first(capsules(rng, 1, 2, 2, 2)))
    assert (first.router.beta_a.shape, second.router.beta_a.shape) == ((2,), (3,))
    assert (second.router.iterations, router.weights) == (2, [])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: kc.ConvCapsule(routing="EM ")(x), "Unknown routing"),
        (lambda x: kc.ConvCapsule()(x[0]), r"takes \[poses, activations\]"),
        (lambda x: kc.ClassCapsule(2)(x[::-1]), r"takes \[poses, activations\]"),
        (lambda x: kc.ConvCapsule(kernel_size=3)(x), "at least as large as the kernel"),
        (lambda x: kc.ClassCapsule(2)(x), "square number"),
        (lambda x: kc.ClassCapsule(2, pose_dim=4)(x), "can change the `pose_dim`"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make([keras.Input((2, 2, 3, 8)), keras.Input((2, 2, 3))])


def test_spread_loss_equals_the_loop(rng):
    def loop(scores):
        rows = zip(scores, [2, 0], strict=True)
        return np.mean(
            [sum(max(0, 0.4 - a[t] + a[i]) ** 2 for i in {0, 1, 2} - {t}) for a, t in rows]
        )

    labels = keras.ops.array([2, 0])
    assert_matches_transcription(lambda a: kc.SpreadLoss(0.4)(labels, a), loop, rng.random((2, 3)))


def test_the_spread_margin_rises_inside_a_compiled_step(tmp_path):
    schedule, scores = kc.SpreadSchedule(4, 0.2, 1.0), keras.Input((2,))
    model = keras.Model(scores, schedule(keras.layers.Dense(2, use_bias=False)(scores)))
    model.compile("sgd", kc.SpreadLoss(schedule.margin))
    x, y = np.zeros((1, 2)), np.zeros(1)
    losses = model.fit(x, y, epochs=5, validation_data=(x, y), verbose=0).history["loss"]
    assert_close(np.sqrt(losses), [0.4, 0.6, 0.8, 1.0, 1.0])
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").loss.margin == 1.0


def test_a_loss_on_logits_sees_the_activations_and_not_what_their_sigmoid_was_given(rng):
    scores = kc.ClassCapsule(3, "variational")(capsules(rng, 4, 2, 2, 2), training=True)[1]
    found = keras.losses.sparse_categorical_crossentropy(np.zeros(4), scores, from_logits=True)
    assert_close(found, np.log(np.exp(to_numpy(scores)).sum(axis=1)) - to_numpy(scores)[:, 0])


@pytest.mark.parametrize("make", [lambda: kc.ConvCapsule(2, 2), lambda: kc.ClassCapsule(2)])
def test_a_built_layer_refuses_another_grid(make, rng):
    (layer := make())(capsules(rng, 1, 2, 3, 2))
    with pytest.raises(ValueError, match="was built for"):
        layer(capsules(rng, 1, 3, 2, 2))


def test_a_frozen_layer_freezes_its_router(rng):
    layer = kc.ClassCapsule(3, "variational", trainable=False)
    layer(inputs := capsules(rng, 4, 2, 2, 2))
    before = layer.get_weights()
    layer(inputs, training=True)
    assert layer.trainable_weights == []
    np.testing.assert_equal(layer.get_weights(), before)


def test_a_router_that_would_go_wrong_is_refused(rng):
    class Forgetful(kc.EMRouter):
        def __init__(self, heat=1.0, **kwargs):
            super().__init__(**kwargs)
            self.heat = heat

    class Unbuilt(kc.Router):
        def build(self, shape):
            self.dense = keras.layers.Dense(1)

    class Transposed(kc.UniformRouter):
        def route(self, *args, **kwargs):
            routed = super().route(*args, **kwargs)
            return routed._replace(poses=keras.ops.swapaxes(routed.poses, 1, 2))

    faults = {Forgetful(7.0): "return its 'heat'", Unbuilt(): "must build", Transposed(): "shape"}
    for router, message in faults.items():
        with pytest.raises(ValueError, match=message):
            kc.ConvCapsule(3, 1, routing=router)(capsules(rng, 1, 1, 1, 2))
