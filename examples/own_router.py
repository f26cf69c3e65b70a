"""A router of your own, in one file, trained beside the control that routes nothing.

python examples/own_router.py [DATA] --epochs 5
"""

import argparse

import keras

import keras_capsules as kc


@keras.saving.register_keras_serializable(package="examples")
class NearestRouter(kc.Router):
    """Like k-means: each child joins the parent that is nearest to its vote."""

    gives_probabilities = True

    def build(self, shape):
        self.sharpness = self.add_weight((), "ones", name="sharpness")

    def route(self, votes, activations, training=False):
        activations = activations[:, None] + 1e-6  # (rows, 1, children): the same for all parents
        centres = votes.mean(activations)
        distances = votes.squared_distances(centres, keras.ops.ones_like(centres))
        couplings = votes.normalize(-self.sharpness * distances)
        weights = couplings * activations
        shares = keras.ops.sum(weights, axis=2) / keras.ops.sum(weights, axis=(1, 2))[:, None]
        return kc.ops.Routed(votes.mean(weights), shares, couplings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="by default the bundled MNIST sample")
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    for routing in NearestRouter(), "uniform":
        settings = {"model.routing": routing, "model.num_types": 8, "epochs": args.epochs}
        kc.train(args.data, "sr_capsnet", settings=settings)
