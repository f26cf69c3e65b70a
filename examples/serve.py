"""Serve a run over HTTP with BentoML (`pip install bentoml`).

RUN=runs/mine bentoml serve examples/serve.py:Classifier --host 127.0.0.1 --do-not-track
curl -F image=@cat.jpg http://127.0.0.1:3000/classify
"""

import os
from pathlib import Path

import bentoml

import keras_capsules as kc


@bentoml.service
class Classifier:
    def __init__(self):
        self.run = kc.load_run(os.environ["RUN"])

    @bentoml.api
    def classify(self, image: Path) -> dict:
        try:
            found = self.run.predict(image.read_bytes())
        except ValueError as error:
            raise bentoml.exceptions.InvalidArgument(str(error)) from error
        scores = dict(zip(self.run.class_names, found.scores[0].tolist(), strict=True))
        return {"label": found.labels[0], "scores": scores}
