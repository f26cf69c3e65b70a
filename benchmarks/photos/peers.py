"""What a PyTorch user would do with a folder of photos. It needs none of this package.

pip install torch torchvision timm transformers scikit-learn
python benchmarks/photos/peers.py resnet18|dinov2 TRAIN TEST SEED

It prints the test error, and the seconds from the files to that score, as JSON.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torchvision.transforms import v2
from transformers import Dinov2Model

EPOCHS, BATCH = 10, 32
BICUBIC = v2.InterpolationMode.BICUBIC
CENTRE = v2.Compose([v2.Resize(224, BICUBIC), v2.CenterCrop(224)])
RANDOM = v2.Compose(
    [v2.RandomResizedCrop(224, (0.5, 1), interpolation=BICUBIC), v2.RandomHorizontalFlip()]
)
SCALED = v2.Compose(
    [v2.ToDtype(torch.float32, True), v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
)


def read(folder):
    """Each file is decoded once, and kept in memory."""
    files = sorted(folder.glob("*/*"))
    names = sorted({file.parent.name for file in files})
    with ThreadPoolExecutor() as pool:
        images = list(
            pool.map(lambda file: v2.PILToTensor()(Image.open(file).convert("RGB")), files)
        )
    return images, torch.tensor([names.index(file.parent.name) for file in files])


def batch(images, rows, view):
    stacked = torch.stack([view(images[row]) for row in rows])
    return SCALED(stacked).contiguous(memory_format=torch.channels_last)


@torch.inference_mode()
def outputs(function, images):
    parts = torch.arange(len(images)).split(BATCH)
    return torch.cat([function(batch(images, rows, CENTRE)).float() for rows in parts])


def resnet18(train, labels, test):
    """Every layer is fine-tuned."""
    model = timm.create_model("resnet18.a1_in1k", True, num_classes=int(labels.max()) + 1)
    model = model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    steps = EPOCHS * -(-len(train) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(train)).split(BATCH):
            with torch.autocast("cpu", torch.bfloat16):
                scores = model(batch(train, rows, RANDOM))
            torch.nn.functional.cross_entropy(scores.float(), labels[rows]).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    with torch.autocast("cpu", torch.bfloat16):
        return outputs(model.eval(), test).argmax(1).numpy()


def dinov2(train, labels, test):
    """A logistic regression on the frozen class token and mean patch token."""
    model = Dinov2Model.from_pretrained("facebook/dinov2-small", dtype=torch.bfloat16).eval()

    def features(images):
        tokens = model(images.bfloat16()).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    head = LogisticRegression(max_iter=1000).fit(outputs(features, train), labels)
    return head.predict(outputs(features, test))


def main(name, train, test, seed):
    timm.create_model("resnet18.a1_in1k", True)  # the downloads are not timed
    Dinov2Model.from_pretrained("facebook/dinov2-small")
    torch.manual_seed(int(seed))
    began, used = time.perf_counter(), time.process_time()
    images, labels = read(Path(test))
    found = {"resnet18": resnet18, "dinov2": dinov2}[name](*read(Path(train)), images)
    row = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - used}
    row |= {"error": (found != labels.numpy()).mean(), "library": f"torch {torch.__version__}"}
    print(json.dumps(row))


if __name__ == "__main__":
    main(*sys.argv[1:])
