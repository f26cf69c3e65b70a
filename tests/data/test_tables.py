import csv
import io

import numpy as np
import pytest
from PIL import Image

import keras_capsules as kc
from tests.helpers import noise, tiny_model, write_folders

CLEAN = "path,label\ncat/0.png,cat\ncat/1.png,cat\ndog/0.png,dög\n"


@pytest.fixture
def load(tmp_path):
    write_folders(tmp_path, count=12)

    def call(text, **options):
        (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return kc.load_data(tmp_path / "labels.csv", **options)

    return call


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My photos\n\n" + CLEAN.replace(",", "\t").replace("/", "\\"),
        "Notes, Label ,File Name\n,,\nx,do\u0308g,dog/0.png\n\n,cat,./cat/1.png\n,cat,cat/0.png,",
        CLEAN + CLEAN,
    ],
)
def test_a_table_as_a_spreadsheet_saves_it(text, load):
    clean, data = load(CLEAN), load(text)
    assert data.class_names == clean.class_names == ["cat", "dög"]
    assert data.train.checksum() == clean.train.checksum()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("label", "kind"), "needs a header"),
        (CLEAN + "gone.png,cat", "line 5: there is no file 'gone.png'"),
        (CLEAN + "dog/1.png,", "line 5: dog/1.png has no label"),
        (CLEAN + "dog/1.png,cat,dög", "line 5: more cells"),
        (CLEAN + 'dog/1.png,"cat, dög"', "Put ; between"),
        (CLEAN + "dog/1.png,cat dög", "Put ; between"),
        (CLEAN + "dog/1.png,['cat']", "Put ; between"),
        ('path,label\ncat/0.png,"cat, day"\ndog/0.png,"dog, day"', "Put ; between"),
        (CLEAN.replace("label", "label,") + "dog/1.png,cat,dög", "line 5: more cells"),
        (CLEAN.replace("label", "label,label 2"), "two columns for the label"),
        ('path,label,note\ncat/0.png,cat,"blurry\ndog/0.png,dog,', "line 2: a quote is not closed"),
        ("path,label\ncat/0.png,1\ndog/0.png,01", "both '01' and '1'"),
        (CLEAN + "dog/1.png,Cat", "both 'Cat' and 'cat'"),
        ("path,label,split\ncat/0.png,cat,holdout", "train, val or test"),
        ("path,label,split,group\ncat/0.png,cat,train,7\ndog/0.png,dog,Test,7.0", "is in both"),
    ],
)
def test_a_fault_is_named(text, message, load):
    with pytest.raises(ValueError, match=message):
        load(text)


def test_splits_are_kept_and_groups_stay_on_one_side(load, train, tmp_path):
    rows = [
        f"{c}/{n}.png,{c},{'train' if n < 10 else 'test'},p{n // 2}"
        for c in ("cat", "dog")
        for n in range(12)
    ]
    load("\n".join(["path,label,split,group", *rows]))
    run = train(tmp_path / "labels.csv", tiny_model((12, 12, 3), 2), {"steps": 1})
    sides = {}
    for row in csv.DictReader((run.path / "splits.csv").read_text().splitlines()):
        sides.setdefault(int(row["path"][4:-4]) // 2, set()).add(row["split"])
    assert sorted(map(tuple, sides.values())) == [("test",), *[("train",)] * 4, ("validation",)]
    assert (run.evaluate().split, run.evaluate().count) == ("test", 4)


def test_several_labels_are_each_judged_alone(command, tmp_path, rng):
    rows, names = ["path,label"], np.array(["red", "green", "blue"])
    for number in range(70):
        lit = (number % 7 + 1) >> np.arange(3) & 1
        Image.fromarray(np.uint8(200 * lit + rng.integers(0, 40, (8, 8, 3)))).save(f"{number}.png")
        rows.append(f"{number}.png,{';'.join(names[lit > 0])}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert (
        command("train", "labels.csv", "--out=run", "--model=entropy_compact", "--steps=60")[0] == 0
    )
    report = kc.load_run("run").evaluate()
    assert (report.error, report.mean_f1, report.multi_label) == (0, 1, True)
    answers = csv.DictReader(io.StringIO(command("predict", "run", "0.png", "2.png", "6.png")[1]))
    assert [row["label"] for row in answers] == ["red", "green;red", "blue;green;red"]
    with pytest.raises(ValueError, match="ends in a sigmoid"):
        kc.train("labels.csv", tiny_model((8, 8, 3), 3))


def test_a_multi_label_report_counts_a_label_too_many_or_too_few():
    labels, scores = (
        np.array([[1, 0], [1, 1], [0, 1]]),
        np.array([[0.9, 0.6], [0.9, 0.1], [0, 0.4]]),
    )
    report = kc.Report.of(["a", "b"], labels, scores, multi_label=True)
    assert report.mistake_rows() == [(1, "a;b", "a", 0.9), (0, "a", "a;b", 0.6)]
    assert (report.precision.tolist(), report.recall.tolist()) == ([1, 0.5], [1, 0.5])


def test_some_classes_are_picked_from_any_source(train, tmp_path):
    np.savez(file := tmp_path / "a.npz", x_train=noise(30)[0], y_train=np.arange(30) % 3)
    folder = write_folders(tmp_path / "photos", "012", count=10)
    for source, shape in (file, (6, 6, 1)), (folder, (12, 12, 3)):
        run = train(
            source, tiny_model(shape, 2), {"data.classes": [2, 0], "steps": 1}, overwrite=True
        )
        assert (run.class_names, run.evaluate().count) == (["0", "2"], 2)
        assert "10 images of classes that were not picked" in str(run.evaluate())
        with pytest.raises(ValueError, match="Unknown class '7'"):
            kc.load_data(source, classes=[0, 7])
