"""TensorFlow's SavedModel."""

from pathlib import Path

import keras

from keras_capsules.runs.formats.served import Predict, Served, has_names


def write(served: Served, path: Path) -> None:
    import tensorflow as tf

    archive = keras.export.ExportArchive()
    archive.track(served.model)
    archive.add_endpoint("serve", lambda images: served.serve(images), served.signature)
    class_names = tf.function(lambda: {"class_names": tf.constant(served.names)}, autograph=False)
    class_names.get_concrete_function()
    archive.add_endpoint("class_names", class_names)
    archive.write_out(str(path), verbose=False)


def load(path: Path) -> Predict:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    return lambda images: loaded.serve(images)["scores"].numpy()


def recognises(path: Path) -> bool:
    """Whether a folder holds one of our SavedModels and nothing else."""
    found = (each for each in path.rglob("*") if each.is_symlink() or each.is_file())
    files = {each.relative_to(path).as_posix() for each in found}
    own = {"saved_model.pb", "fingerprint.pb", "variables/variables.index"}
    strays = [each for each in files - own if not each.startswith("variables/variables.data-")]
    return "saved_model.pb" in files and not strays and has_names(path / "saved_model.pb")
