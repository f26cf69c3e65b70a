"""Time our models and layers against literal ones, in interleaved rounds.

python -m benchmarks.speed.literal capsnet DynamicRouting --batches 128 --out speed.csv
"""

import argparse
import functools
from pathlib import Path

import keras
import numpy as np

import keras_capsules as kc
from benchmarks.measure import append_row, peak_megabytes
from benchmarks.speed.baselines import MODELS
from benchmarks.speed.subjects import LAYERS, SIZES, WITH_DECODER, layer_subject, model_subject
from benchmarks.speed.turns import interleaved

VARIANTS = ("literal", "plain", "float32", "accelerated")


def variants_of(ours, literal, names):
    makers = {
        "literal": lambda: literal,
        "plain": lambda: ours,
        "float32": lambda: kc.accelerate(ours, bfloat16=False),
        "accelerated": lambda: kc.accelerate(ours),
    }
    return {name: model for name in names if (model := makers[name]()) is not None}


def check_compiled(model, x):
    """A graph optimiser can make a model faster by making it wrong."""
    eager = keras.ops.convert_to_numpy(model(x))
    np.testing.assert_allclose(model.predict_on_batch(x), eager, atol=0.01 * np.abs(eager).max())


def measure(name, size, args):
    ours, literal, loss, make_batch = model_subject(name, size) if size else layer_subject(name)
    twin_differs = size or name == "PrimaryCapsule"
    wanted = [each for each in args.variants if twin_differs or each in ("literal", "plain")]
    models = variants_of(ours, literal, wanted)
    ours.compile()
    check_compiled(ours, make_batch(2)[0])
    for batch in args.batches:
        x, y = make_batch(batch)
        for model in models.values():  # compiling anew traces for exactly this batch size
            model.compile(keras.optimizers.Adam(1e-5) if size else keras.optimizers.SGD(1e-9), loss)
        for mode in args.modes:
            calls = {
                variant: functools.partial(model.train_on_batch, x, y)
                if mode == "train"
                else functools.partial(model.predict_on_batch, x)
                for variant, model in models.items()
            }
            memory = {}
            for variant, call in calls.items():
                call()
                if mode == "train" and batch == max(args.batches):
                    memory[variant] = peak_megabytes(call)
            seconds = interleaved(calls, args.rounds)
            for variant, each in seconds.items():
                case = {"subject": name, "size": size, "batch": batch, "mode": mode}
                figures = {"seconds": f"{each:.4g}", "peak_mb": memory.get(variant)}
                append_row(args.out, case | {"variant": variant, "rounds": args.rounds} | figures)
            rates = (f"{variant} {batch / each:,.0f}/s" for variant, each in seconds.items())
            print(name, size or "", f"batch {batch} {mode}:", ", ".join(rates), flush=True)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    everything = [*MODELS, WITH_DECODER, *LAYERS]
    parser.add_argument("subjects", nargs="*", default=everything, help=", ".join(everything))
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=list(SIZES))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32, 128])
    parser.add_argument(
        "--modes", nargs="+", choices=("train", "infer"), default=["train", "infer"]
    )
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("speed.csv"), help="rows are appended")
    args = parser.parse_args(argv)
    if unknown := set(args.subjects) - set(everything):
        parser.error(f"unknown subject {unknown.pop()!r}")
    for name in args.subjects:
        for size in [None] if name in LAYERS else args.sizes:
            measure(name, size, args)
            keras.backend.clear_session()


if __name__ == "__main__":
    main()
