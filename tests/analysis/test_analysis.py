import keras
import numpy as np
import pytest
from PIL import Image

import keras_capsules as kc
from keras_capsules import analysis
from keras_capsules.analysis.explain import _make_room
from tests.helpers import assert_close, to_numpy
from tests.models.small import images_for, small_model

DRAWINGS = {"reconstructions", "dimension_sweep"}
VOTING = {"score_terms", "densities", "ordered_activations", *DRAWINGS}
ROUTING = {"ordered_activations", "ordered_couplings", "influence", "activation_curves", *DRAWINGS}
VIEWS = {
    "entropy_capsnet": VOTING,  # at this size it has one position, and so no map
    "entropy_compact": VOTING | {"activation_maps"},
    "entropy_photo": VOTING,
    "cnn": set(),
    "capsnet": ROUTING | {"activation_maps"},
    "efficient_capsnet": ROUTING,
    "hvc_capsnet": DRAWINGS,
    "em_capsnet": ROUTING | {"activation_maps"},
    "vb_capsnet": ROUTING | {"activation_maps"},
    "sr_capsnet": ROUTING | {"activation_maps"},
    "pooled_cnn": set(),
    "deepcaps": ROUTING,
}


@pytest.mark.parametrize("name", kc.list_models())
def test_explain_draws_what_applies_for_15_classes_and_one_colour_image(name, tmp_path, rng):
    model, decoder = small_model(name, classes=15, channels=3), None
    if "cnn" not in name:
        capsules = keras.tree.flatten(model.get_layer("class_capsules").output)[0].shape[1:]
        decoder = kc.ReconstructionDecoder(capsules, model.input_shape[1:], (4,))
    x, names = images_for(model, 1, rng), [rf"$\class {n}$" for n in range(15)]
    wrong = (to_numpy(model(x)).argmax(axis=1) + 1) % 15
    *plots, arrays = analysis.explain(model, x, tmp_path, names, wrong, decoder)
    assert {path.stem for path in plots} == VIEWS[name] | {"predictions", "mistakes", "heat_maps"}
    assert all(np.asarray(Image.open(path)).std() > 5 for path in plots)
    assert_close(np.load(arrays)["scores"], model(x))
    with pytest.raises(FileExistsError):
        analysis.explain(model, x, tmp_path)
    _make_room(tmp_path, [])
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("terms", [kc.ops.VotingTerms._fields, ["divergence"]])
def test_the_terms_add_up_to_the_raw_scores(terms, rng):
    model = small_model("entropy_compact", terms=terms, classifier_activation=None)
    x = images_for(model, 35, rng)
    assert_close(sum(analysis.score_terms(model, x).values()), model(x))


def test_routing_numbers_follow_their_definitions(rng):
    model = small_model("capsnet")
    x, routing = images_for(model, 2, rng), model.get_layer("class_capsules")
    (children,) = analysis.layer_outputs(model, x, "child_capsules")
    couplings, kernel = analysis.couplings(model, x), routing.kernel.numpy()
    assert_close(couplings.sum(axis=2), np.ones((2, 8)))
    expected = np.zeros((2, 8))
    for row, i, j in np.ndindex(couplings.shape):  # Eq. 8 and 10
        expected[row, i] += couplings[row, i, j] * np.linalg.norm(
            children[row, i] @ kernel[:, j, :, i]
        )
    lengths, influence = analysis.influence(model, x)
    assert_close(influence, expected)
    assert_close(analysis.activation_maps(model, x)[:, 0, 1], lengths[:, 2:4].mean(axis=1))
    assert_close(analysis.ordered_activations(model, x)[0], lengths.max(axis=1).mean())
    assert_close(analysis.ordered_couplings(model, x)[-1], couplings.max(2).min(1).mean())


def test_the_middle_of_a_sweep_is_the_reconstruction(rng):
    model = small_model("capsnet")
    x, decoder = images_for(model, 1, rng), kc.ReconstructionDecoder((3, 16), (19, 19, 1), (8,))
    swept = analysis.dimension_sweep(model, decoder, x[0])
    assert_close(swept[7, 5], analysis.reconstructions(model, decoder, x)[0])
    assert not np.allclose(swept[7, 0], swept[8, 0])


def test_densities_integrate_to_one():
    values = np.geomspace(1e-4, 200, 5000)
    for density in analysis.densities(values).values():
        assert np.trapezoid(density, values) == pytest.approx(1, abs=1e-3)


def test_mistakes_come_most_confident_first():
    scores = np.array([[0.6, 0.4], [0.99, 0.01], [0.1, 0.9]])
    assert analysis.confident_mistakes(scores, np.array([1, 0, 0])).tolist() == [2, 0]


def test_children_of_one_length_are_drawn_without_a_correlation():
    influences = np.array([[0.2, 0.4]])
    for lengths, ending in ([[0.5, 0.5]], "length"), ([[0.1, 0.5]], "(correlation 1.00)"):
        (axes,) = kc.analysis.plots.influence(np.array(lengths), influences).axes
        assert axes.get_title().endswith(ending)
