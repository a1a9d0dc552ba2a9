"""Table 1 of Wang and Grimson, with the paper's features, words and topics."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import MOTTLE, data, print_table, process_cost, score

CLASSES = ("cow", "car", "face", "bicycle")
PUBLISHED = {
    "image": [(0.3755, 0.5576), (0.5552, 0.3963), (0.7172, 0.5862), (0.5563, 0.5285)],
    "gaussian": [(0.5662, 0.0334), (0.6838, 0.2437), (0.6973, 0.3714), (0.5661, 0.4217)],
}


def measure(method: str, seed: int) -> tuple[list[tuple[float, float]], list[float]]:
    with tempfile.TemporaryDirectory() as out:
        options = f"--features filterbank --words 200 --topics 15 {method} --seed {seed}"
        command = [*MOTTLE, "discover", data() / "msrc/images", "--out", out, *options.split()]
        cost = process_cost(command)
        scores = score("masks", Path(out, "labels"), data() / "msrc/truth")
    classes = [scores["classes"][name] for name in CLASSES]
    rates = [(each["detection"], each["false_alarm"]) for each in classes]
    return rates, [scores["table_1_f1"], scores["miou"], cost.megabytes]


def rows():
    for name, prior in (("LDA", "image"), ("SLDA", "gaussian")):
        f1 = np.mean([2 / (1 / found + 1 / (1 - false)) for found, false in PUBLISHED[prior]])
        yield f"{name}, published", *cells(PUBLISHED[prior]), f1, "", ""
        methods = [f"--paper --prior {prior}", f"--prior {prior}"]
        for method in methods + ["--prior edges"] * (name == "SLDA"):
            rates, totals = zip(*(measure(method, seed) for seed in range(3)), strict=True)
            yield f"{name}, `{method}`", *cells(np.mean(rates, axis=0)), *np.mean(totals, axis=0)


def cells(rates) -> list[str]:
    return [f"{found:.2f} / {false:.2f}" for found, false in rates]


if __name__ == "__main__":
    header = ["detection / false alarm", *CLASSES, "F1", "mIoU", "peak MB"]
    print_table("The paper's Table 1", header, rows())
