from tests.helpers import python

TWO_DEVICES = """
import contextlib, sys
import numpy as np, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import keras, keras_capsules as kc

rng = np.random.default_rng(0)
data = kc.from_arrays(rng.integers(0, 256, (8, 18, 18, 1)), np.arange(8) % 3)
# A large epsilon makes Adam's step proportional to the gradient, so a wrong scale would show.
settings = {"steps": 1, "validation": 0, "adam_epsilon": 1.0, "learning_rate": 0.1,
            "decoder_weight": 0.01, "model.num_types": 1}
runs, initial = [], []
build = kc.training.loop.Trainer.fit

def fit(trainer, *args):
    weights = trainer.model.weights + trainer.decoder.weights
    initial[:] = initial or [each.numpy() for each in weights]
    for variable, value in zip(weights, initial):
        variable.assign(value)
    return build(trainer, *args)

kc.training.loop.Trainer.fit = fit
both = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
for count, scope in (1, contextlib.nullcontext()), (2, both.scope()):
    with scope:
        run = kc.train(data, "capsnet", out=f"{sys.argv[1]}/{count}", settings=settings)
    loss = float((run.path / "history.csv").read_text().split()[1].split(",")[2])
    weights = run.model.get_weights() + run.decoder.get_weights()
    runs.append((loss, [new - old for new, old in zip(weights, initial)]))
np.testing.assert_allclose(runs[0][0], runs[1][0], rtol=1e-5)
for one, two in zip(runs[0][1], runs[1][1]):
    assert np.abs(one - two).max() < 0.02 * np.abs(one).max()

kc.training.loop.Trainer.fit = build
with both.scope():
    run = kc.train(data, out=f"{sys.argv[1]}/norm", settings={"epochs": 2, "model.width": 4})
assert np.abs(run.model.get_layer("norm1").moving_mean.numpy()).max() > 0
print("equal")
"""


def test_a_step_on_two_devices_is_a_step_on_one(tmp_path):
    done = python("-c", TWO_DEVICES, tmp_path, KERAS_BACKEND="tensorflow")
    assert done.stdout.split()[-1] == "equal"
