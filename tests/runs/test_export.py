import importlib.util

import keras
import numpy as np
import pytest
from keras import layers

import keras_capsules as kc
from keras_capsules.acceleration.folding import folded
from keras_capsules.acceleration.twin import for_large_batches
from keras_capsules.runs import export
from tests.helpers import assert_close, python, tiny_model, to_numpy
from tests.models.small import images_for, small_model

NAMES = ["ant", "bée", "=cow"]

LOADERS = {
    "savedmodel": """
import tensorflow as tf
def load(path):
    model = tf.saved_model.load(path)
    names = [name.decode() for name in model.class_names()["class_names"].numpy()]
    return names, lambda x: model.signatures["serving_default"](images=x)["scores"]
""",
    "onnx": """
import onnxruntime
def load(path):
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = json.loads(session.get_modelmeta().custom_metadata_map["class_names"])
    return names, lambda x: session.run(["scores"], {"images": x})[0]
""",
    "litert": """
from ai_edge_litert.interpreter import Interpreter
def load(path):
    runner = Interpreter(path).get_signature_runner()
    names = json.loads(zipfile.ZipFile(path).read("class_names.json"))
    return names, lambda x: runner(images=x)["scores"]
""",
}
CHECK = """
for path in sys.argv[1:]:
    (names, predict), saved = load(path), np.load(path + ".npz")
    assert names == saved["names"].tolist()
    for count in (1, 3, 33):
        np.testing.assert_allclose(predict(saved["x"][:count]), saved["scores"][:count], atol=1e-4)
    print("equal")
assert "keras_capsules" not in sys.modules
"""


def check_in_fresh_process(models, format, folder, rng):
    if not all(map(importlib.util.find_spec, export.FORMATS[format].needs)):
        pytest.skip(f"needs the {format} extra")
    paths = [folder / str(number) for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        x = images_for(model, 33, rng)
        kc.export_model(model, path, format, NAMES)
        np.savez(path, x=x, scores=to_numpy(model(x)), names=NAMES)
    script = f"import json, sys, zipfile\nimport numpy as np\n{LOADERS[format]}{CHECK}"
    done = python("-c", script, *paths, ORT_DISABLE_TELEMETRY="1")
    assert done.stdout.split() == ["equal"] * len(models)


def share_of(format):
    """The models of the two main papers, and a third of the others."""
    main = ["entropy_capsnet", "capsnet"]
    others = [name for name in kc.list_models() if name not in main]
    return main + others[[*export.FORMATS].index(format) :: len(export.FORMATS)]


@pytest.mark.parametrize("format", export.FORMATS)
def test_models_match_without_this_package(format, run, tmp_path, rng):
    trained = kc.with_new_classes(run.model, 3)  # its batch-norm statistics have moved
    check_in_fresh_process([*map(small_model, share_of(format)), trained], format, tmp_path, rng)


@pytest.mark.slow
@pytest.mark.parametrize("format", export.FORMATS)
def test_the_other_models_match_too(format, tmp_path, rng):
    others = [name for name in kc.list_models() if name not in share_of(format)]
    check_in_fresh_process([*map(small_model, others)], format, tmp_path, rng)


@pytest.mark.slow
@pytest.mark.parametrize("format", export.FORMATS)
def test_presets_and_options_match_too(format, tmp_path, rng):
    models = [
        kc.create_model("efficient_capsnet", (96, 96, 2), 3, "smallnorb"),
        kc.create_model("entropy_compact", (96, 96, 2), 3, "smallnorb"),
        kc.create_model("capsnet", (32, 32, 3), 3, "cifar10_8", primary_activation="ci_squash"),
        small_model("capsnet", primary_activation="power", dropout=0.5),
        kc.with_new_classes(kc.load_pretrained("entropy_capsnet_mnist"), 3),
    ]
    check_in_fresh_process(models, format, tmp_path, rng)


def test_folding_keeps_the_outputs_and_leaves_what_it_cannot_take(rng):
    stack = [keras.Input((9, 9, 2))]
    for options in {}, {"use_bias": False, "strides": 2}, {"padding": "same"}:
        stack += [layers.BatchNormalization(scale=not options), layers.Conv2D(3, 3, **options)]
    model = keras.Sequential(stack)
    model.set_weights([rng.uniform(0.5, 1.5, each.shape) for each in model.weights])
    shorter, x = folded(model), images_for(model, 2, rng)
    assert_close(shorter(x), model(x), 1e-5)
    assert sum(isinstance(each, layers.BatchNormalization) for each in shorter.layers) == 1


def test_only_a_model_that_gains_has_a_second_form(tmp_path):
    assert for_large_batches(small_model("cnn")) is None
    for accelerate in True, False:
        path = tmp_path / f"{accelerate}.onnx"
        kc.export_model(small_model("entropy_capsnet"), path, accelerate=accelerate)
        assert (b"is_large" in path.read_bytes()) == accelerate


@pytest.fixture(scope="module")
def few_digits():
    data = kc.load_data()
    return kc.Data(data.train.subset(slice(24)), data.test.subset(slice(200)), data.class_names)


@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_int8_is_small_and_reports_the_error_of_the_file(format, few_digits, tmp_path):
    run, path = kc.load_run("entropy_capsnet_mnist"), tmp_path / "small"
    found = kc.export_int8(run, path, format, few_digits, pixels="uint8")
    assert path.stat().st_size < 0.4 * 4 * run.model.count_params()
    images = few_digits.test.images
    scores = export.FORMATS[format].load(path)(images)
    assert found.int8.error == np.mean(scores.argmax(axis=1) != few_digits.test.labels) < 0.02
    assert 1e-5 < np.abs(scores - run.predict(images).scores).mean() < 0.005


@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_a_softplus_keeps_its_tiny_and_its_large_values(format, tmp_path):
    steps = layers.Flatten(), layers.Rescaling(1, -40), layers.Activation("softplus")
    model = keras.Sequential([keras.Input((2, 2, 1)), *steps])
    kc.export_model(model, tmp_path / "file", format)
    images = np.array([0, 23, 40, 255], "float32").reshape(1, 2, 2, 1)
    found = export.FORMATS[format].load(tmp_path / "file")(images)
    np.testing.assert_allclose(found[0], np.logaddexp(0, [-40, -17, 0, 215]), rtol=1e-4)
    assert steps[2].activation is keras.activations.softplus


def test_int8_rounds_a_dense_layer_that_ends_the_model(few_digits, tmp_path):
    steps = layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(10)
    model = keras.Sequential([keras.Input((28, 28, 1)), *steps])
    served = export.to_serve(model, None, "float32")
    served = served._replace(calibration=[few_digits.train.images.astype("float32")])
    export.FORMATS["litert"].write(served, tmp_path / "small")
    assert (tmp_path / "small").stat().st_size < 4 * model.count_params()


def test_no_processor_can_overflow_on_the_weights_of_an_int8_onnx_file(few_digits, tmp_path):
    onnx, path = pytest.importorskip("onnx"), tmp_path / "small.onnx"
    served = export.to_serve(tiny_model((28, 28, 1), 10, layers.Dense(8)), None, "float32")
    served = served._replace(calibration=[few_digits.train.images.astype("float32")])
    export.FORMATS["onnx"].write(served, path)
    arrays = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
    largest = max(np.abs(each.astype(int)).max() for each in arrays if each.dtype == np.int8)
    assert 0 < 2 * 255 * largest < 2**15


def test_int8_is_refused_if_it_loses_too_much(run, command, tmp_path, monkeypatch):
    blind = export.FORMATS["onnx"]._replace(load=lambda _: lambda x: np.ones((len(x), 10)) / 10)
    monkeypatch.setitem(export.FORMATS, "onnx", blind)
    status, _, error = command("export", run.path, "--int8", "--out", "small.onnx")
    assert (status != 0, [*tmp_path.iterdir()]) == (True, [])
    assert f"on 100 test images, and the float model's {run.test_error:.2%}" in error
    assert "Only ONNX and LiteRT" in command("export", run.path, "--int8", "--out", "served")[2]


def test_a_failed_export_leaves_what_was_there(tmp_path, monkeypatch):
    model, path = tiny_model((2, 2, 1), 3), tmp_path / "export"
    kc.export_model(model, path)
    before = (path / "saved_model.pb").read_bytes()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        kc.export_model(model, path)
    with pytest.raises(FileExistsError, match="not an export"):
        kc.export_model(model, tmp_path, overwrite=True)
    wrong = export.FORMATS["savedmodel"]._replace(load=lambda _: lambda x: np.zeros((len(x), 3)))
    monkeypatch.setitem(export.FORMATS, "savedmodel", wrong)
    with pytest.raises(RuntimeError, match="differ"):
        kc.export_model(model, path, class_names=NAMES, overwrite=True)
    assert [*tmp_path.iterdir()] == [path]
    assert (path / "saved_model.pb").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "format"), [("b.onnx", "onnx"), ("b.TFLITE", "litert"), ("1.0", "savedmodel")]
)
def test_the_suffix_gives_the_format_in_a_folder_of_any_name(name, format, tmp_path):
    path, model = tmp_path / "models [v1]*" / name, tiny_model((2, 2, 1), 3)
    for _ in range(2):
        kc.export_model(model, path, overwrite=True)
    assert [key for key, each in export.FORMATS.items() if each.recognises(path)] == [format]


@pytest.mark.parametrize(("name", "format"), [("b.onnx", "litert"), ("b.keras", None)])
def test_a_suffix_that_would_lie_is_refused(name, format, tmp_path):
    with pytest.raises(ValueError, match="would not be a"):
        kc.export_model(tiny_model((2, 2, 1), 3), tmp_path / name, format)
