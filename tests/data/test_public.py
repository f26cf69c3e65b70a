"""The real tensorflow-datasets builders, on small files in the original formats."""

import gzip
import hashlib
import struct

import numpy as np
import pytest
import tensorflow_datasets as tfds

import keras_capsules as kc


@pytest.fixture
def originals(tmp_path, monkeypatch):
    """Writes a builder's files, has it accept them, and keeps its cache out of the home folder."""
    # TFDS_DATA_DIR is read once, on import, so setting it here would come too late.
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "cache"))

    def write(name, content_for):
        builder, infos = tfds.builder_cls(name), {}
        for url, info in builder.url_infos.items():
            content = gzip.compress(content_for(info.filename))
            (tmp_path / info.filename).write_bytes(content)
            checksum = hashlib.sha256(content).hexdigest()
            infos[url] = type(info)(tfds.core.utils.Size(len(content)), checksum, info.filename)
        monkeypatch.setattr(builder, "url_infos", infos)
        return tmp_path

    return write


def test_smallnorb_has_its_cameras_and_its_poses(originals):
    labels = np.arange(10, dtype="<i4") % 5
    images = (
        np.zeros((10, 2, 96, 96), "uint8")
        + np.uint8(labels[:, None] * 10 + [0, 1])[..., None, None]
    )
    poses = np.zeros((10, 4), "<i4")
    poses[:, 1], poses[:, 2] = 2 * labels, np.array([30, 16, 4, 6, 0])[labels]
    arrays = {"dat": images, "cat": labels, "info": poses}

    def matrix(filename):
        array = arrays[filename.removesuffix(".mat.gz").rpartition("-")[2]]
        magic = 0x1E3D4C55 if array.dtype == "uint8" else 0x1E3D4C54
        sizes = [*array.shape, 1, 1][: max(array.ndim, 3)]
        return struct.pack(f"<{2 + len(sizes)}i", magic, array.ndim, *sizes) + array.tobytes()

    folder = originals("smallnorb", matrix)
    data = kc.load_data("smallnorb", data_dir=folder)
    assert (folder / "cache/smallnorb").is_dir()
    assert (data.image_shape, data.num_classes, len(data.test)) == ((96, 96, 2), 5, 10)
    np.testing.assert_array_equal(
        data.train.images[:, 0, 0], data.train.labels[:, None] * 10 + [0, 1]
    )
    one = kc.load_data("smallnorb", data_dir=folder, cameras=1)
    np.testing.assert_array_equal(one.test.images, data.test.images[..., :1])
    small = kc.load_data("smallnorb", data_dir=folder, image_size=8)
    np.testing.assert_array_equal(small.test.images, data.test.images[:, :8, :8])
    for name, familiar in ("smallnorb_elevation", {0, 1}), ("smallnorb_azimuth", {0, 2, 4}):
        views = kc.load_data(name, data_dir=folder)
        assert set(views.train.labels) == set(views.test.labels) == familiar
        assert set(views.novel.labels) == set(range(5)) - familiar
        assert not views.caveat


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("mnsit", {}, "Did you mean 'mnist'"),
        ("huggingface:mnist", {}, "not a file, a folder or a tensorflow-datasets name"),
        ("missing.npz", {}, "no file or folder"),
        ("mnist", {"data_dir": "missing"}, "does not exist"),
        (None, {"image_size": 8}, "is sample data. Unknown data option"),
        (None, {"cameras": 1}, "stereo"),
    ],
)
def test_bad_sources_are_named(source, options, message):
    with pytest.raises(ValueError, match=message):
        kc.load_data(source, **options)
