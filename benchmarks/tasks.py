"""The accuracy tasks that a data folder's tasks.toml defines."""

import tomllib
from dataclasses import dataclass

import numpy as np
import pandas as pd

import sensorkiln


@dataclass(frozen=True)
class Task:
    name: str
    frame: pd.DataFrame
    target: str
    inputs: list[str]
    options: dict
    train: np.ndarray
    test: np.ndarray

    def fit(self, **options):
        """Fit on the training rows. The others are blanked, so that no lag can reach them."""
        columns = {self.target, *(spelling.partition("@")[0] for spelling in self.inputs)}
        frame = self.frame.assign(**{name: self.frame[name].where(self.train) for name in columns})
        return sensorkiln.fit(frame, self.target, self.inputs, **self.options, **options)

    def test_errors(self, model):
        """Return predictions minus measurements, on the test rows that have both."""
        errors = (model.predict(self.frame) - self.frame[self.target].to_numpy())[self.test]
        return errors[np.isfinite(errors)]


def load_tasks(folder, names=None):
    definitions = tomllib.loads((folder / "tasks.toml").read_text(encoding="utf-8"))
    return [_task(folder, name, definitions[name]) for name in names or definitions]


def _task(folder, name, definition):
    frame = pd.read_csv(folder / definition["file"], float_precision="round_trip")
    numbered = frame.copy().assign(row=np.arange(len(frame)))
    test = numbered.eval(definition["test"]).to_numpy()
    train = numbered.eval(definition["train"]).to_numpy() if "train" in definition else ~test
    lags = definition.get("inputs") or {
        column: [0] for column in frame if column.startswith(definition["inputs_starting_with"])
    }
    options = {
        "split": definition.get("split", "time"),
        "group": definition.get("group"),
        "feedback": "measured" if definition["target"] in lags else None,
    }
    inputs = [f"{column}@{','.join(map(str, listed))}" for column, listed in lags.items()]
    return Task(name, frame, definition["target"], inputs, options, train, test)
