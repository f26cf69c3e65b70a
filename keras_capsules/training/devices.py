"""Every decision that depends on a GPU, as one value."""

import contextlib
import dataclasses
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any, Self

import keras

from keras_capsules.hardware import gpu_names

GPU_STEPS_PER_CALL = 32


@dataclasses.dataclass(frozen=True)
class Devices:
    """How a run uses its hardware. The defaults are those of a CPU.

    `train` chooses these itself, unless it is given them as `devices`.

    >>> kc.Devices(steps_per_call=8, xla=True)
    Devices(steps_per_call=8, xla=True, precision=None, strategy=None)
    """

    steps_per_call: int = 1
    """The most training steps that are taken without coming back to Python."""
    xla: bool = False
    """Whether TensorFlow compiles the step. JAX always does."""
    precision: str | None = None
    """A Keras precision policy, such as `"mixed_float16"`, which overrides the recipe's."""
    strategy: Any = None
    """A `tf.distribute` strategy."""

    def __post_init__(self) -> None:
        if self.strategy is not None:  # Keras can do neither under a strategy
            object.__setattr__(self, "steps_per_call", 1)
            object.__setattr__(self, "xla", False)

    @classmethod
    def detect(cls, model: object = None, given: Self | None = None) -> Self:
        """Use the strategy that the user chose, or else all GPUs for a model that we build.

        Args:
            model: What is to be trained. A Keras model keeps the strategy that it was built in.
            given: Choices that stand, but join the strategy that is in force.

        Returns:
            The `Devices` for this machine.

        >>> kc.Devices.detect(given=kc.Devices(steps_per_call=8)).steps_per_call
        8
        """
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # read at the first allocation
        gpus, strategy = len(gpu_names()), None
        if keras.backend.backend() == "tensorflow":
            distribute = sys.modules["tensorflow"].distribute
            if distribute.has_strategy():
                strategy = distribute.get_strategy()
            elif isinstance(model, keras.Model):
                strategy = getattr(model, "_distribute_strategy", None)
            elif gpus > 1 and given is None:
                strategy = _all_gpus()
        if given is not None:
            return dataclasses.replace(given, strategy=given.strategy or strategy)
        return cls(GPU_STEPS_PER_CALL if gpus else 1, gpus > 0, strategy=strategy)

    @property
    def settings(self) -> dict[str, str]:
        """What this changes in the recipe, where the run records it.

        :meta private:
        """
        return {"precision": self.precision} if self.precision else {}

    def scope(self) -> contextlib.AbstractContextManager:
        """In which a run's variables are made.

        :meta private:
        """
        return contextlib.nullcontext() if self.strategy is None else self.strategy.scope()

    def batch_size(self, wanted: int, examples: int) -> int:
        """No larger than the data needs, and the same on each device.

        :meta private:
        """
        count = 1 if self.strategy is None else self.strategy.num_replicas_in_sync
        return -(-min(wanted, examples) // count) * count

    def steps_within(self, period: int) -> int:
        """The steps in each call, which must not run past the end of a period.

        :meta private:

        >>> Devices(steps_per_call=32).steps_within(1875)
        25
        """
        return max(count for count in range(1, self.steps_per_call + 1) if period % count == 0)

    def check_built_here(self, model: keras.Model) -> None:
        """Require every variable of a model to belong to the strategy.

        :meta private:
        """
        for each in model.variables if self.strategy is not None else ():
            if not self.strategy.extended.variable_created_in_scope(each.value):
                raise ValueError(
                    f"{each.path} was built outside the strategy. Build the whole model, and any "
                    "backbone of it, inside the same `strategy.scope()` as the call of `train`."
                )


@contextlib.contextmanager
def naming_the_batch_size(batch_size: int) -> Iterator[None]:
    """Turn each backend's way of running out of memory into one short `MemoryError`."""
    try:
        yield
    except Exception as error:
        exhausted = "RESOURCE_EXHAUSTED" in str(error) or "Exhausted" in type(error).__name__
        if not (exhausted or isinstance(error, MemoryError)):
            raise
        raise MemoryError(
            f"The device ran out of memory at a batch size of {batch_size}. "
            "Set a smaller batch_size, or use smaller images."
        ) from error


@functools.cache
def _all_gpus() -> Any:
    """One strategy for the process: the collectives of a second would clash with the first's."""
    return sys.modules["tensorflow"].distribute.MirroredStrategy()
