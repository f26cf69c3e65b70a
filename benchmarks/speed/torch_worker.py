"""PyTorch's side of `benchmarks.speed.pytorch`, which runs this as a script."""

import copy
import functools
import itertools

import torch
from torch_models import CLASSES, MODELS
from turns import interleaved, work

LAYOUTS = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def compiled(function, mode):
    """Freezing lets the compiler fold constants and pack the weights for inference."""
    return torch.compile(function, dynamic=False, options={"freezing": mode == "infer"})


def capsule_step(name, batch, mode, dtype, layout, compile):
    build, loss = MODELS[name]
    model = build().to(memory_format=layout).train(mode == "train")
    optimizer = torch.optim.Adam(model.parameters(), 1e-5, fused=True)
    images = torch.rand(batch, 1, 28, 28).to(memory_format=layout)
    labels, forward = torch.arange(batch) % CLASSES, compiled(model, mode) if compile else model

    def step():
        with torch.set_grad_enabled(mode == "train"):
            with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
                scores = forward(images)
            if mode == "train":
                loss(scores, labels).backward()
                optimizer.step()
                optimizer.zero_grad()

    return step


@functools.cache
def published_dinov2():
    from transformers import Dinov2Model

    return Dinov2Model.from_pretrained("facebook/dinov2-small").eval()


def backbone_step(name, batch, mode, dtype, layout, compile):
    model = copy.deepcopy(published_dinov2()).to(dtype, memory_format=layout)
    images = torch.randn(batch, 3, 224, 224).to(dtype, memory_format=layout)
    return torch.no_grad()(functools.partial(compiled(model, mode) if compile else model, images))


def calls_for(name, batch, mode, precisions):
    """In each precision, the fastest of both layouts and of the faster one compiled."""
    torch.compiler.reset()
    make, calls = capsule_step if name in MODELS else backbone_step, {}
    for precision in precisions:
        step = functools.partial(make, name, batch, mode, PRECISIONS[precision])
        tried = {layout: step(each, False) for layout, each in LAYOUTS.items()}
        layout = fastest(tried)
        tried = {layout: tried[layout], f"{layout}, compiled": step(LAYOUTS[layout], True)}
        best = fastest(tried)
        calls[f"PyTorch {precision} ({torch.__version__}, {best})"] = tried[best]
    return calls


def fastest(calls):
    for call in itertools.chain(calls.values(), calls.values()):
        call()
    seconds = interleaved(calls, 3, 0.1)
    return min(seconds, key=seconds.get)


if __name__ == "__main__":
    work(calls_for)
