"""Small made-up texts about three subjects, and the lecture's five sentences."""

import csv
import json

import numpy as np

SUBJECTS = {
    "cooking": "butter flour onions garlic oven baking recipes pepper sauce dough simmer café",
    "sailing": "anchor harbour sails rudder mast tide keel crew voyage compass deck breeze",
    "space": "orbit rockets planets comet telescope galaxy lunar launch NASA asteroid crater star",
}
LECTURE = {
    "d1": "The Google TM matrix P is a model of the Internet.",
    "d2": "Pij is nonzero if there is a link from Web page j to i.",
    "d3": "The Google matrix is used to rank all Web pages.",
    "d4": "The ranking is done by solving a matrix eigenvalue problem.",
    "d5": "England dropped out of the top 10 in the FIFA ranking.",
}


def write(count, seed=0):
    """Texts by id. An id begins with its text's subject."""
    rng, texts = np.random.default_rng(seed), {}
    for number in range(count):
        subject = list(SUBJECTS)[number % 3]
        words = rng.choice(SUBJECTS[subject].split(), 12)
        texts[f"{subject}-{seed}-{number}"] = f"The {' and the '.join(words)}."
    return texts


def subject(name):
    return name.partition("-")[0]


def json_lines(texts):
    records = ({"id": name, "text": text} for name, text in texts.items())
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def rows(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def parts_subjects(result):
    """Whether each of the three subjects has one topic, which is its own."""
    pairs = {(subject(row["document"]), row["topic"]) for row in rows(result.folder / "labels.csv")}
    return len(pairs) == len({topic for _, topic in pairs} - {""}) == 3
