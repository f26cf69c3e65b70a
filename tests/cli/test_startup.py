"""What is loaded, and what is not, before the command or the package does any work."""

import pytest

import keras_capsules as kc
from keras_capsules.cli import parser
from keras_capsules.runs import formats
from keras_capsules.studies.papers import budgets
from tests.helpers import ROOT, python

LAUNCH = """
import sys, keras_capsules_launcher
try:
    keras_capsules_launcher.main()
finally:
    print("Loaded:", *{"keras", "numpy", "keras_capsules"} & {*sys.modules})
"""

IMPORT = """
import sys, keras_capsules
assert not {"matplotlib", "tensorflow_datasets"} & {*sys.modules}
import keras, numpy
keras.saving.load_model(sys.argv[1])
keras.visualization.plot_image_gallery(numpy.zeros((2, 4, 4, 3)), path="gallery.png")
"""


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        ("--help", 0, "reproduce"),
        ("--version", 0, kc.__version__),
        ("train --help", 0, "entropy_capsnet"),
        ("train --epochs many", 2, "invalid int"),
        ("reproduce table-9", 2, "entropy-1-mnist"),
        ("train absent.npz", 1, "no file or folder at absent.npz"),
        ("train --recipe absent.toml", 1, "absent.toml"),
        ("compare ./absent --model cnn --out out", 1, "./absent"),
        ("evaluate absent", 1, "absent is not a run"),
        ("train --from entropy_capsnet_mnst", 1, "Did you mean 'entropy_capsnet_mnist'"),
        ("predict entropy_capsnet_mnist absent", 1, "no file or folder at absent"),
    ],
)
def test_help_and_mistakes_need_no_keras(args, status, words, tmp_path):
    done = python("-c", LAUNCH, *args.split(), check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, "Loaded:")
    assert words in done.stdout + done.stderr


@pytest.mark.parametrize("name", ["mnist", "emnist/letters", "mnist:3.0.1", "mnist_affine"])
def test_a_data_sets_name_is_not_taken_for_a_missing_path(name):
    assert parser.parse_arguments(["train", name]).data == name


def test_the_parsers_names_are_the_packages():
    assert list(parser.MODELS) == kc.list_models()
    assert kc.list_pretrained() == parser.PRETRAINED
    assert (tuple(formats.FORMATS), formats.PIXELS) == (parser.FORMATS, parser.PIXELS)
    assert (budgets.BUDGETS, {*budgets.SHORT}) == (parser.BUDGETS, {*parser.TABLES})


def test_the_import_registers_the_layers_and_leaves_plotting_for_later(tmp_path):
    model = ROOT / "tests/stored/format_1/layers.keras"
    python("-c", IMPORT, model, cwd=tmp_path, MPLBACKEND="agg")
    assert (tmp_path / "gallery.png").exists()
