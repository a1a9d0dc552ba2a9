"""Words from text: split, fold case, drop stop words, stem."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import Stemmer
import stop_words
from pydantic import field_validator

from mottle.plugin_api import TextExtractor

_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f]+")
_ENTITY = re.compile(r"&#?\w{2,8};")
"""As in `&nbsp;`, which text copied from the web often keeps."""
_LONGEST_WORD = 64

# The package's English list also has words such as "computer", "research" and "world". The last
# line is what contractions leave once their apostrophes are gone.
_ENGLISH = """
    about above across after again against all almost along already also although always am among
    an and another any anyone anything are around as at be became because become becomes been
    before being below between both but by can cannot could did do does doing done down due during
    each either else enough etc even ever every few for from further get gets got had has have
    having he hence her here hers herself him himself his how however if in indeed into is it its
    itself just least less made many may me might more most much must my myself neither never no
    nor not nothing now of off often on once one only onto or other others otherwise our ours
    ourselves out over own per perhaps quite rather really same several shall she should since so
    some someone something sometimes still such than that the their theirs them themselves then
    there thereby therefore these they this those though through throughout thus to together too
    toward towards under until up upon us very via was we well were what whatever when where
    whereas whether which while who whom whose why will with within without would yet you your
    yours yourself
    ain aren couldn didn doesn don hadn hasn haven isn ll re shouldn ve wasn weren wouldn
"""
# Its Chinese list has only single characters.
_CHINESE = """
    就 都 中 要 对 将 会 能 等 说 地 更 才 多 大 没 时 里 内 前 呢 吗 啊 过 做 太 两 三 年 月 日
    我们 你们 他们 她们 它们 自己 这个 那个 这些 那些 这样 那样 这种 这里 那里 这是 一个 一些 一种
    一样 什么 怎么 如何 为什么 因为 所以 因此 但是 而且 并且 或者 如果 虽然 然而 不过 以及 由于 对于
    关于 通过 为了 可以 可能 应该 已经 正在 没有 不是 不能 不会 就是 还是 还有 只是 只有 都是 也是
    其中 其他 之后 之前 之间 以后 以上 同时 非常 很多 这么 那么 时候
"""


class Text(TextExtractor):
    """Snowball stems without stop words, in any case. Chinese is segmented into words."""

    language: str = "english"
    """Whose stop words and stemmer to use, by its English name; `none` for neither."""

    stem: bool = True
    """Count the forms of a word as one term."""

    stop_words: tuple[str, ...] = ()
    """Words to leave out, beside those of the language."""

    keywords: tuple[str, ...] = ()
    """If given, count these words and no others."""

    numbers: bool = False
    """Also count numbers and single letters."""

    @field_validator("language")
    @classmethod
    def _known(cls, language: str) -> str:
        known = {"none", *Stemmer.algorithms(), *stop_words.AVAILABLE_LANGUAGES}
        if language.lower() not in known:
            raise ValueError(f"should be one of {', '.join(sorted(known))}")
        return language.lower()

    @field_validator("stop_words", "keywords", mode="before")
    @classmethod
    def _listed(cls, words: object) -> object:
        return words.split(",") if isinstance(words, str) else words

    def separate(self, text: str) -> str:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        if text.isascii():
            return text.translate(_SEPARATORS)
        # Symbols go before ligatures and wide letters are spelled out, or ™ would join its word.
        text = unicodedata.normalize("NFC", text).translate(_SEPARATORS)
        return _HAN.sub(_segmented, unicodedata.normalize("NFKC", text))

    def terms(self, words: Sequence[str]) -> list[str]:
        stems = self._stems(words)
        if self.keywords:
            wanted = set(self._stems(self.separate(" ".join(self.keywords)).split()))
            return [stem if stem in wanted else "" for stem in stems]
        unwanted = set(self._stems(self.separate(" ".join(self.stop_words)).split()))
        common, numbers = _stop_words(self.language), self.numbers

        def counts(word: str) -> bool:
            if word.isdigit() or (len(word) == 1 and not _HAN.match(word)):
                return numbers
            return len(word) <= _LONGEST_WORD and word.casefold() not in common

        pairs = zip(words, stems, strict=True)
        return [stem if counts(word) and stem not in unwanted else "" for word, stem in pairs]

    def _stems(self, words: Sequence[str]) -> list[str]:
        stems = [unicodedata.normalize("NFKC", word).casefold() for word in words]
        if self.stem and self.language in _STEMMED:
            stems = Stemmer.Stemmer(self.language, 0).stemWords(stems)  # one is not thread-safe
        return stems


class _Separators(dict[int, int | None]):
    """A table for `str.translate` that keeps letters, marks and digits. `\\w` leaves out marks."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        if (category == "Cf" and code != 0x200B) or 0xFE00 <= code <= 0xFE0F:
            self[code] = None  # soft hyphens, joiners and emoji styles, but no zero-width space
        else:
            self[code] = code if category[0] in "LMN" else ord(" ")
        return self[code]


_SEPARATORS = _Separators()
_STEMMED = frozenset(Stemmer.algorithms())


def _segmented(run: re.Match[str]) -> str:
    import rjieba  # loads its dictionary

    return " ".join(["", *rjieba.cut(run[0]), ""])


@cache
def _stop_words(language: str) -> frozenset[str]:
    """Chinese is told by its script, so its stop words go with every language."""
    if language == "none":
        return frozenset()
    words = [*stop_words.get_stop_words("chinese"), *_CHINESE.split()]
    if language in {"english", "chinese"}:
        words = [*words, *_ENGLISH.split()]
    elif language in stop_words.AVAILABLE_LANGUAGES:
        words = [*words, *stop_words.get_stop_words(language)]
    return frozenset(word.casefold() for word in words)
