"""Put a finished run into the package as a pretrained model.

python -m benchmarks.pretrained.publish entropy_compact_cifar10 RUN CONTROL

CONTROL is a run of `cnn` under the same recipe, whose error the card shows beside the model's.
The copy names its data and its classes as tensorflow-datasets does, whatever file it was trained
from. `python -m benchmarks.report` then brings its card up to date.
"""

import argparse
import json
import shutil
from pathlib import Path

import keras_capsules as kc
from keras_capsules.config.merge import Config
from keras_capsules.runs.folder import HISTORY, MANIFEST, MODEL, RunFolder
from keras_capsules.runs.pretrained import PRETRAINED

CLASS_NAMES = {
    "mnist": "0,1,2,3,4,5,6,7,8,9",
    "smallnorb": "four-legged animals,human figures,airplanes,trucks,cars",
    "cifar10": "airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck",
}


def follows(record, name, control):
    """Whether a run has the recipe of that name, in any precision, and its model or control."""
    config, recipe = Config(**record["settings"]), kc.get_recipe(name)
    model, ignored = name.rpartition("_")[0], {"precision", "model_options"}
    options = json.loads(json.dumps(recipe.model_options[model]))
    expected = ("cnn", options | {"stem": model}) if control else (model, options)
    same = config.recipe.model_dump(exclude=ignored) == recipe.model_dump(exclude=ignored)
    return same and (config.model, config.model_options) == expected


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="MODEL_DATA, which is also the name of the run's recipe")
    parser.add_argument("run")
    parser.add_argument("control")
    args = parser.parse_args()

    run, data = kc.load_run(args.run), args.name.rpartition("_")[2]
    control = RunFolder(Path(args.control)).read_record()
    for path, record in (args.run, run.record), (args.control, control):
        if not follows(record, args.name, record is control):
            parser.error(f"{path} does not have the recipe {args.name}, and the model for it.")
    for split in ("train", "test"):
        if len({each["settings"]["data_contents"][split] for each in (run.record, control)}) > 1:
            parser.error(f"The two runs have different {split} images.")
    if run.path != (target := PRETRAINED / args.name):
        target.mkdir(exist_ok=True)
        for name in (MODEL, HISTORY):
            shutil.copyfile(run.path / name, target / name)
        RunFolder(run.path).read_manifest().part("train").save(target / MANIFEST)
    public = {
        "class_names": CLASS_NAMES[data].split(","),
        "settings": run.record["settings"] | {"data": data},
        "notes": [],
        "published": True,
        "framing": "ink" if data == "mnist" else "stretch",
        "control_test_error": control["test_error"],
    }
    RunFolder(target).write_record(run.record | public)


if __name__ == "__main__":
    main()
