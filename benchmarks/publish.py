"""Put a finished run into the package as a pretrained model.

python -m benchmarks.publish entropy_compact_cifar10 RUN

The copy names its data and its classes as tensorflow-datasets does, whatever file it was trained
from. `python -m benchmarks.report` then brings its card up to date.
"""

import argparse
import shutil

import keras_capsules as kc
from keras_capsules.runs.folder import HISTORY, MODEL, RunFolder
from keras_capsules.runs.pretrained import PRETRAINED

CLASS_NAMES = {
    "mnist": "0,1,2,3,4,5,6,7,8,9",
    "smallnorb": "four-legged animals,human figures,airplanes,trucks,cars",
    "cifar10": "airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="MODEL_DATA, which is also the name of the run's recipe")
    parser.add_argument("run")
    args = parser.parse_args()

    run, data = kc.load_run(args.run), args.name.rpartition("_")[2]
    settings = run.record["settings"]
    if kc.Recipe.model_validate(settings["recipe"]) != kc.get_recipe(args.name):
        parser.error(f"{args.run} was not trained with the recipe {args.name}.")
    (target := PRETRAINED / args.name).mkdir(parents=True, exist_ok=True)
    for name in (MODEL, HISTORY):
        shutil.copyfile(run.path / name, target / name)
    public = {"class_names": CLASS_NAMES[data].split(","), "settings": settings | {"data": data}}
    RunFolder(target).write_record(run.record | public)


if __name__ == "__main__":
    main()
