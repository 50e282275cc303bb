"""Times a peer under its own interpreter, which need not have sensorkiln.

Run by `benchmarks.training_time` in a folder that holds rows.npz; leaves result.npz there.
"""

import sys
import time

import numpy as np


def fit_pyfume(inputs, targets):
    import pandas as pd
    from pyfume import pyFUME

    np.random.seed(0)  # noqa: NPY002 - pyFUME draws from the global generator.
    frame = pd.DataFrame(inputs).add_prefix("x").assign(y=targets)
    model = pyFUME(dataframe=frame, nr_clus=8, percentage_training=1.0, save_simpful_code=False)
    return model.predict_label


def fit_neo_ls_svm(inputs, targets):
    from neo_ls_svm import NeoLSSVM

    return NeoLSSVM().fit(inputs, targets).predict


def main():
    fit = {"pyfume": fit_pyfume, "neo-ls-svm": fit_neo_ls_svm}[sys.argv[1]]
    rows = np.load("rows.npz")
    inputs, targets = rows["inputs"], rows["targets"]
    fit(inputs[:1500], targets[:1500])  # Imports and just-in-time compilation are not training.
    start = time.process_time()
    predict = fit(inputs, targets)
    seconds = time.process_time() - start
    np.savez("result.npz", seconds=seconds, predictions=predict(rows["fresh"]))


if __name__ == "__main__":
    main()
