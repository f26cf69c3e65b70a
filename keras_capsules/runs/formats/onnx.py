"""ONNX, for ONNX Runtime."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np

from keras_capsules.layers import DynamicRouting
from keras_capsules.runs.formats.served import LARGE_BATCH, Predict, Served


def write(served: Served, path: Path) -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    proto = _with_one_form(served) if served.twin is None else _with_both_forms(served, served.twin)
    if served.calibration:
        proto = _in_int8(served, proto, path)
    proto.producer_name = "tf2onnx"
    proto.metadata_props.add(key="class_names", value=json.dumps(served.names))
    path.write_bytes(proto.SerializeToString())


def load(path: Path) -> Predict:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda images: session.run(["scores"], {"images": images})[0]


def _converted(served: Served, variables: Sequence[keras.Variable]) -> Any:
    """The ONNX model, in which those variables are further inputs, named by their numbers."""
    import tensorflow as tf
    import tf2onnx

    _teach_tf2onnx()

    def serve(images: Any, *values: Any) -> dict[str, Any]:
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            return served.serve(images)

    specs = (tf.TensorSpec(each.shape, each.dtype, f"w{n}") for n, each in enumerate(variables))
    function = tf.function(serve, autograph=False)
    return tf2onnx.convert.from_function(function, [*served.signature, *specs])[0]


def _stored(variables: Sequence[keras.Variable]) -> list:
    """The constants that take the place of `_converted`'s further inputs."""
    from onnx import numpy_helper

    return [numpy_helper.from_array(each.numpy(), f"w{n}") for n, each in enumerate(variables)]


def _with_one_form(served: Served) -> Any:
    """Dynamic routing reads its kernel in several orders, and tf2onnx would store each."""
    kernels = [each.kernel for each in served.model.layers if isinstance(each, DynamicRouting)]
    proto = _converted(served, kernels)
    del proto.graph.input[1:]
    proto.graph.initializer.extend(_stored(kernels))
    return proto


def _with_both_forms(served: Served, twin: keras.Model) -> Any:
    """One `If` over the two forms, which tf2onnx cannot make of a `tf.cond` with convolutions.

    The weights lie outside it. So they are stored once, and the runtime transforms the kernels
    when it loads the file, which would otherwise be several times as large.
    """
    from onnx import compose, helper, numpy_helper

    weights, branches = served.model.weights, {}
    for name, model in ("then_branch", twin), ("else_branch", served.model):
        proto = _converted(served._replace(model=model, twin=None), weights)
        branches[name] = compose.add_prefix_graph(proto.graph, f"{name}/", rename_inputs=False)
        del branches[name].input[:]
    constants = {"first": 0, "large_batch": LARGE_BATCH}
    nodes = [
        helper.make_node("Shape", ["images"], ["shape"]),
        helper.make_node("Gather", ["shape", "first"], ["batch"]),
        helper.make_node("GreaterOrEqual", ["batch", "large_batch"], ["is_large"]),
        helper.make_node("If", ["is_large"], ["scores"], **branches),
    ]
    stored = [numpy_helper.from_array(np.asarray(value), key) for key, value in constants.items()]
    ends = proto.graph.input[:1], proto.graph.output
    proto.graph.CopyFrom(
        helper.make_graph(nodes, served.model.name, *ends, stored + _stored(weights))
    )
    return proto


def _in_int8(served: Served, proto: Any, scratch: Path) -> Any:
    import onnx
    from onnxruntime import quantization

    batches, chosen = ({"images": batch} for batch in served.calibration), served.in_int8
    nodes = proto.graph.node  # a convolution that is fused with its neighbour loses its name
    names = [each.name for each in nodes if each.op_type == "Conv"]
    names += [n.name for n in nodes if n.op_type in ("MatMul", "Gemm") and chosen.search(n.name)]
    logging.getLogger().addFilter(_is_not_advice)
    quantization.quantize_static(
        proto,
        scratch,
        SimpleNamespace(get_next=lambda: next(batches, None)),
        per_channel=True,
        reduce_range=True,  # x86 without VNNI adds two products in 16 bits, which 8 would overflow
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=names,
    )
    return onnx.load_model_from_string(scratch.read_bytes())


def _is_not_advice(record: logging.LogRecord) -> bool:
    """The quantiser always suggests an optimisation pass, which tf2onnx has made."""
    return "pre-processing before quantization" not in record.getMessage()


def _teach_tf2onnx() -> None:
    from tf2onnx.handler import tf_op

    @tf_op("Erfc")
    class Erfc:
        """TensorFlow's GELU uses it, and ONNX has only Erf."""

        @classmethod
        def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
            one = graph.make_const(f"{node.name}_one", np.array(1, "float32"))
            erf, node.type = graph.make_node("Erf", node.input[:1]), "Sub"
            graph.replace_inputs(node, [one.output[0], erf.output[0]])

    @tf_op("Softplus")
    class Softplus:
        """ONNX Runtime's own takes one number at a time, and a quarter of a voting model's time."""

        @classmethod
        def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
            def op(kind: str, *inputs: str) -> str:
                return graph.make_node(kind, inputs).output[0]

            (x,), one = node.input, graph.make_const(f"{node.name}_one", np.array(1, "float32"))
            small = op("Exp", op("Neg", op("Abs", x)))
            total = op("Add", one.output[0], small)
            lost = op("Sub", small, op("Sub", total, one.output[0]))  # to rounding, in that sum
            node.type = "Add"
            graph.replace_inputs(node, [op("Relu", x), op("Add", op("Log", total), lost)])
