"""Train one model on several machines, with `keras.distribution` on JAX. On machine N of 2:

KERAS_BACKEND=jax python several_machines.py --coordinator FIRST_MACHINE:8476 --machines 2 --rank N
"""

import argparse

import keras
import numpy as np

import keras_capsules as kc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", nargs="?", help="the same on every machine (default: MNIST sample)")
parser.add_argument("--coordinator", help="the first machine's address, and a free port")
parser.add_argument("--machines", type=int, default=1)
parser.add_argument("--rank", type=int, default=0)
parser.add_argument("--epochs", type=int, default=4)
args = parser.parse_args()

if args.machines > 1:
    keras.distribution.initialize(args.coordinator, args.machines, args.rank)
keras.distribution.set_distribution(keras.distribution.DataParallel(auto_shard_dataset=False))
keras.utils.set_random_seed(0)  # every machine starts from the same weights

# Each machine takes its own part of the data. All batches must be whole, and divide among devices.
data, batch_size = kc.load_data(args.data), 64
steps = len(data.train) // batch_size
rows = np.random.default_rng(0).permutation(len(data.train))[: steps * batch_size]
mine = data.train.subset(rows[args.rank :: args.machines])

model = kc.create_model("entropy_compact", data.image_shape, data.num_classes)
schedule = keras.optimizers.schedules.CosineDecay(2e-3, args.epochs * steps)
model.compile(keras.optimizers.Adam(schedule), "sparse_categorical_crossentropy")
batches = kc.make_dataset(mine, batch_size // args.machines)
model.fit(batches, epochs=args.epochs, shuffle=False, verbose=2)

# Every machine now holds the same weights, and can use them alone.
weights = [np.asarray(each.value.addressable_data(0)) for each in model.weights]
keras.distribution.set_distribution(None)
local = keras.models.clone_model(model)
local.set_weights(weights)
answers = np.argmax(local(data.test.images), axis=1)
print(f"Test error: {np.mean(answers != data.test.labels):.2%}")
