import io
import struct
import unicodedata
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import keras_capsules as kc
from tests.helpers import write_folders

RAMP = (np.add.outer(np.arange(24) * 7, np.arange(16) * 4) + 10).astype("uint8")
GREY = Image.fromarray(RAMP)
COLOUR = Image.fromarray(np.stack([RAMP, RAMP[::-1], RAMP // 2], axis=-1))


def encoded(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def turned(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(COLOUR.transpose(Image.Transpose.ROTATE_90), format, exif=exif, quality=95)


INK = Image.merge("LA", [Image.new("L", GREY.size), Image.fromarray(255 - RAMP)])
SAVED = {
    **{name: (encoded(COLOUR, name, quality=95), COLOUR) for name in ("JPEG", "WEBP", "BMP")},
    "TIFF": (encoded(COLOUR, "TIFF"), COLOUR),
    "rotated JPEG": (turned("JPEG"), COLOUR),
    "rotated PNG": (turned("PNG"), COLOUR),
    "palette": (encoded(COLOUR.quantize(), "PNG"), COLOUR),
    "opaque alpha": (encoded(COLOUR.convert("RGBA"), "PNG"), COLOUR),
    "ink on transparent": (encoded(INK, "PNG"), GREY),
    "CMYK": (encoded(COLOUR.convert("CMYK"), "JPEG", quality=95), COLOUR),
    "16-bit PNG": (encoded(Image.fromarray(RAMP.astype("uint16") * 257), "PNG"), GREY),
    "16-bit TIFF": (encoded(Image.fromarray((RAMP * np.uint16(257)).astype(">u2")), "TIFF"), GREY),
}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_equals_a_clean_one(name, channels):
    file, clean = SAVED[name]
    ours, expected = (kc.decode_image(f, (12, 12, channels)) for f in (file, encoded(clean, "PNG")))
    assert np.abs(ours - expected).mean() < 2


def test_dim_16_bit_images_keep_their_detail(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        Image.fromarray(RAMP.astype("uint16")).save(tmp_path / name / "0.png")
    images = np.asarray(kc.load_data(tmp_path, image_size=RAMP.shape).train.images)
    np.testing.assert_allclose(images[0, ..., 0] * 257, RAMP, rtol=1e-5)


def test_litter_letter_case_and_accents_change_nothing(tmp_path):
    names = ["2", "10", "café"]
    clean = kc.load_data(write_folders(tmp_path / "clean", names))
    messy = write_folders(tmp_path / "messy", [unicodedata.normalize("NFD", n) for n in names])
    (messy / "2/0.png").rename(messy / "2/0.JFIF")
    for litter in ("__MACOSX/2/._0.png", "2/._1.png", "2/.ipynb_checkpoints/0.png", ".DS_Store"):
        (messy / litter).parent.mkdir(parents=True, exist_ok=True)
        (messy / litter).write_bytes(b"\0")
    for litter in ("10/Thumbs.db", "10/desktop.ini", "labels.csv", "README"):
        (messy / litter).write_bytes(b"\0")
    data = kc.load_data(messy)
    assert data.class_names == clean.class_names == ["café", "2", "10"]
    assert data.train.checksum() == clean.train.checksum()


def test_mixed_sizes_share_one_default_size(tmp_path):
    write_folders(tmp_path, ["a"], size=(90, 120))
    write_folders(tmp_path, ["b"], size=(200, 75))
    assert kc.load_data(tmp_path).image_shape == (64, 64, 3)
    assert kc.load_data(tmp_path, image_size=(8, 6), channels=1).image_shape == (8, 6, 1)


def test_split_folders_are_honoured(tmp_path):
    for split, names, count in ("Train", "ab", 5), ("valid", "ab", 2), ("test", "b", 3):
        write_folders(tmp_path / split, names, count)
    data = kc.load_data(tmp_path)
    assert (len(data.train), len(data.validation), data.test.labels.tolist()) == (10, 4, [1] * 3)


def test_a_class_may_be_called_train_or_license(tmp_path):
    names = ["license", "train"]
    assert kc.load_data(write_folders(tmp_path, names)).class_names == names


@pytest.mark.parametrize("names", [("train", "test"), ("seg_train", "seg_test")])
def test_splits_without_class_folders_are_not_taken_for_classes(names, tmp_path):
    with pytest.raises(ValueError, match="in no class folder"):
        kc.load_data(write_folders(tmp_path, names))


def huge_png(side):
    png = bytearray(encoded(GREY, "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cat/cut.jpg", SAVED["JPEG"][0][:-60], r"cut\.jpg.*truncated"),
        ("cat/scan.dcm", bytes(128) + b"DICM", r"scan\.dcm.*DICOM"),
        ("cat/big.png", huge_png(13_100), r"big\.png.*limit is 170,000,000"),
        ("cat/big.png", huge_png(60_000), r"big\.png.*limit is 170,000,000"),
        ("cat/f.tif", encoded(GREY.convert("F"), "TIFF"), r"f\.tif.*floating-point"),
        ("bird/notes.txt", b"", "bird has no images"),
        ("loose.png", SAVED["palette"][0], r"loose\.png is in no class folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_folder_is_named(name, content, message, tmp_path):
    (write_folders(tmp_path) / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        kc.load_data(tmp_path)


def test_one_class_is_refused(tmp_path):
    with pytest.raises(ValueError, match="one class"):
        kc.load_data(write_folders(tmp_path, ["cat"]))


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train_data", "test_data"),
        ("Training Set", "Test-Images"),
        ("trainset", "test1"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("unzipped/photos/train", "unzipped/photos/test"),
    ],
)
def test_the_usual_spellings_are_splits(train, test, tmp_path):
    write_folders(tmp_path / train, count=3)
    write_folders(tmp_path / test, count=2)
    data = kc.load_data(tmp_path)
    assert (data.class_names, len(data.train), len(data.test)) == (["cat", "dog"], 6, 4)


def test_folders_of_unclear_role_are_named_unless_they_are_declared_classes(tmp_path):
    for name in ("monday", "tuesday"):
        write_folders(tmp_path / name)
    with pytest.raises(ValueError, match=r"monday and .*tuesday both hold the folders cat and dog"):
        kc.load_data(tmp_path)
    assert kc.load_data(tmp_path, nested=True).class_names == ["monday", "tuesday"]


def test_a_wrapper_folder_is_stepped_into(tmp_path):
    write_folders(tmp_path / "unzipped/photos")
    (tmp_path / "unzipped/__MACOSX").mkdir()
    assert kc.load_data(tmp_path / "unzipped").class_names == ["cat", "dog"]


@pytest.mark.parametrize("place", ["test", "test/test"])
def test_an_unlabelled_test_folder_is_skipped_with_a_note(place, tmp_path):
    write_folders(tmp_path / "train")
    write_folders(tmp_path, [place])
    with pytest.warns(UserWarning, match="test has no class folders"):
        data = kc.load_data(tmp_path)
    assert (len(data.train), data.test) == (12, None)


def test_a_class_folder_is_not_lost_to_another_programs_run_json(tmp_path):
    (write_folders(tmp_path, "abc") / "a/run.json").write_text('{"experiment": 7}')
    assert kc.load_data(tmp_path).class_names == ["a", "b", "c"]


@pytest.mark.parametrize("format", ["TIFF", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_file_is_the_same_by_path_and_as_bytes(orientation, format, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    (tmp_path / "turned").write_bytes(file := encoded(GREY, format, exif=exif))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))[..., None]
    for given in (tmp_path / "turned", file):
        np.testing.assert_array_equal(kc.decode_image(given, upright.shape), upright)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_zeros_are_white_in_a_min_is_white_tiff(dtype):
    file = encoded(Image.fromarray(np.zeros((4, 4), dtype)), "TIFF")
    black, white = (struct.pack("<HHII", 262, 3, 1, value) for value in (1, 0))
    assert (kc.decode_image(file.replace(black, white), (4, 4, 1)) == 255).all()


@pytest.mark.parametrize("tag", [0x011A, 0x0128, 0x8769, 0x8825])
def test_a_tag_of_the_wrong_type_does_not_stop_a_turned_jpeg(tag):
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", tag, 2, 4, b"abc")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    file = encoded(COLOUR.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)
    assert np.abs(kc.decode_image(file, (24, 16, 3)) - np.asarray(COLOUR)).mean() < 2
