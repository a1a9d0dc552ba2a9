"""Texts as people save them, and the words that are counted."""

import bz2
import gzip
import json
import lzma
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io as formats
from scipy import sparse

import mottle
from mottle import InputError
from mottle.corpus import File
from mottle.errors import PluginError
from mottle.plugin_api import TextExtractor
from mottle.plugins.features.text import Text
from mottle.readers.texts import read_documents
from mottle.text import tally
from mottle.text._loops import Lexicon
from tests.capped import run_capped
from tests.text.corpora import json_lines, parts_subjects, rows, write

TEXTS = {"007": 'Le café est "prêt"; à table, déjà', "NA": "deux\nlignes", "1.50": ""}
FRAME = pd.DataFrame({"id": list(TEXTS), "text": list(TEXTS.values())})
LINES, CSV = json_lines(TEXTS), FRAME.to_csv(index=False)
FORMS = {
    "plain.jsonl": LINES.encode(),
    "marked.JSONL": LINES.encode("utf-8-sig"),
    "wide.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "windows.ndjson": LINES.encode("cp1252"),
    "lines.json": LINES.encode(),
    "array.json": FRAME.to_json(orient="records", indent=2).encode(),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "packed.jsonl.xz": lzma.compress(LINES.encode()),
    "packed.csv.bz2": bz2.compress(CSV.encode()),
    "windows.csv": CSV.encode("cp1252"),
    "excel.csv": FRAME.set_axis([" ID", "Body"], axis=1).to_csv(sep=";").encode("utf-8-sig"),
    "wide.tsv": FRAME.to_csv(sep="\t").encode("utf-16"),
    "table.parquet": FRAME.to_parquet(),
}


def read(name, content, **options):
    return list(read_documents(File.from_bytes(name, content), **options))


def terms(text, **options):
    extractor = Text(**options)
    return [term for term in extractor.terms(extractor.separate(text).split()) if term]


@pytest.mark.parametrize("name", FORMS)
def test_forms_of_one_table(name):
    assert dict(read(name, FORMS[name])) == TEXTS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Un café très serré, s'il vous plaît.", "cp1252"),
        ("Un café très serré.", "utf-16"),
        ("Сегодня в городе хорошая погода, и мы идём гулять.", "cp1251"),
        ("今天天气很好。我们一起去公园散步。", "gb18030"),
    ],
)
def test_encodings_of_plain_text(text, encoding):
    assert read("a.txt", text.encode(encoding)) == [("a.txt", text)]


def test_lines_keep_their_places():
    found = read("a.txt", b"one\r\n\r\ntwo\x0cthree\rfour", lines=True)
    assert [each.text.split() for each in found] == [["one"], [], ["two", "three"], ["four"]]


def test_a_very_long_field():
    content = b"id,text\na," + b"long words " * 300_000 + b"\nb,short\n"
    assert [len(each.text) for each in read("a.csv", content)] == [3_299_999, 5]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b'{"text": "one"}\n{"text": "tw', "a.jsonl: line 2 is not valid JSON"),
        ("a.jsonl", b'{"text": "one"}\n{"txt": "two"}', "line 2 has no 'text'"),
        ("a.jsonl", b'{"text": ["one"]}', "'text' is not text"),
        ("a.jsonl", b'{"id": null, "text": "one"}', "line 1 has no 'id'"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-20], "cut off"),
        ("a.csv", b"name,review\na,good\n", "name one of 'name', 'review' with --text-column"),
        ("a.csv", b"id,text\n,good\n", "row 1 has no 'id'"),
        ("a.txt", b"%PDF-1.7 words", "a.txt is not"),
    ],
    ids=range(9),
)
def test_refusals(name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_a_folder_keeps_empty_files_and_names_what_it_skips(tmp_path):
    files = {"b/10.txt": b"comet", "b/2.md": b"", "pad.txt": b"orbit\0\0", "x.png": b"\x89PNG\0\1"}
    (tmp_path / "b").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = mottle.topics(tmp_path, topics=1)
    labels = [(row["document"], row["topic"]) for row in rows(result.folder / "labels.csv")]
    assert labels == [("b/2.md", ""), ("b/10.txt", "0"), ("pad.txt", "0")]
    assert [each["name"] for each in result.run["skipped"]] == ["x.png"]


def test_columns_by_name():
    frame = pd.DataFrame(write(30).items(), columns=["key", "review"])
    assert parts_subjects(mottle.topics(frame, topics=3, text_column="Review", id_column="key"))


@pytest.mark.parametrize("name", ["counts.npz", "counts.mtx"])
def test_a_matrix_with_its_words(tmp_path, name):
    counts = sparse.csr_array([[2, 1, 0, 9], [0, 0, 0, 0], [0, 0, 3, 9]])
    (sparse.save_npz if name.endswith("z") else formats.mmwrite)(tmp_path / name, counts)
    (tmp_path / "vocabulary.txt").write_text("stars\nstar\nmast\nthe\n")
    index = mottle.index(tmp_path).model
    assert sorted(index.vocabulary.words) == ["mast", "stars"]
    assert index.search(["star"], 1)[0].hits[0].name == "0"


@pytest.mark.parametrize(
    ("matrix", "words", "cause"),
    [
        (-np.eye(2), None, "not negative"),
        (np.eye(2) / 2, None, "whole counts"),
        (np.eye(2), ["one"], "2 columns and vocabulary.txt 1 lines"),
    ],
)
def test_refusals_of_a_matrix(matrix, words, cause):
    with pytest.raises(InputError, match=cause):
        mottle.topics(matrix, vocabulary=words)


def test_a_matrix_with_an_index_out_of_range(tmp_path):
    parts = {"data": [1], "indices": [10**6], "indptr": [0, 1], "shape": [1, 2], "format": "csr"}
    np.savez(tmp_path / "counts.npz", **parts)
    with pytest.raises(InputError, match=r"counts\.npz is damaged"):
        mottle.index(tmp_path)


@pytest.mark.parametrize(
    "body", ["9 9 9000000000\n1 1 1", "9000000000 9 1\n1 1 1", "1 1 1\n1 1 9000000000"]
)
def test_a_matrix_past_the_limits_is_refused_cheaply(tmp_path, body):
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{body}\n")
    code = "import mottle, sys\ntry: mottle.topics(sys.argv[1], threads=1)\n"
    code += "except mottle.InputError as error: print(error)"
    assert ",000,000" in run_capped(code, tmp_path, megabytes=1500)[0]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("The RANKING of ranks isn't 42, x", {}, ["rank", "rank"]),
        ("The ranking", {"stem": False}, ["ranking"]),
        ("The ranking", {"language": "none"}, ["the", "ranking"]),
        ("die Häuser und das Haus", {"language": "German"}, ["haus", "haus"]),
        ("route 66", {"numbers": True}, ["rout", "66"]),
        ("stars and planets", {"stop_words": "star"}, ["planet"]),
        ("the stars and planets", {"keywords": "the,Planet"}, ["the", "planet"]),
        ("ﬁsh ＦＩＳＨ fi\xadsh fish™ &nbsp;fish&amp;", {}, ["fish"] * 5),  # noqa: RUF001
        ("我们在北京大学学习Python编程", {}, ["北京大学", "学习", "python", "编程"]),
        ("हिन्दी भाषा", {}, ["हिन्दी", "भाषा"]),
    ],
)
def test_terms(text, options, expected):
    assert terms(text, **options) == expected


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_unicode_form_changes_no_term(text):
    assert terms(unicodedata.normalize("NFD", text)) == terms(unicodedata.normalize("NFC", text))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("abAé中s \n.\0", max_size=40), min_size=1), st.sampled_from([1, 9, 10**6]))
def test_the_tally_agrees_with_plain_counting(texts, batch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tally, "_TOKENS_AT_ONCE", batch)
        counter = tally.Tally(Text())
        for text in texts:
            counter.add(text)
        counts, vocabulary = counter.finish()
    found = [Counter(dict(zip(vocabulary.terms, row, strict=True))) for row in counts.toarray()]
    assert found == [Counter(terms(text)) for text in texts]
    assert Text().terms(vocabulary.words) == vocabulary.terms


def test_words_keep_their_numbers_as_the_lexicon_grows():
    words, lexicon = [f"wörd{number}" for number in range(5000)], Lexicon()
    numbers = lexicon.numbers(" \t".join(words + words[::-1]).encode())
    assert lexicon.words == words
    assert numbers.tolist() == [*range(5000), *reversed(range(5000))]


def test_cut_offs():
    texts = ["comet orbit", "comet orbit tide", "comet mast mast"]

    def kept(**options):
        return mottle.index(texts, **options).model.vocabulary.words

    assert kept(words=3) == ["comet", "orbit", "mast"]
    assert kept(settings={"min_documents": 2, "max_share": 0.9}) == ["orbit"]
    with pytest.raises(InputError, match="no words that pass the frequency cut-offs"):
        kept(settings={"min_documents": 4})


class Initials(TextExtractor):
    short: int = 0

    def separate(self, text):
        return text

    def terms(self, words):
        return [word[:1] for word in words[self.short :]]


def test_an_extractor_of_ones_own():
    model = mottle.topics(["ant axe", "bee"], features=Initials(), topics=2).model
    assert sorted(model.vocabulary.terms) == ["a", "b"]
    with pytest.raises(PluginError, match="must give each word a string"):
        mottle.topics(["ant axe"], features=Initials(short=1))


def test_half_of_a_surrogate_pair(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": "a\ud83d", "text": "comet \ud83d"}))
    assert mottle.index(tmp_path).model.ids == ["a\\ud83d"]
