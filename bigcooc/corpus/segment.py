"""Cutting raw text into words, and tagging them."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from bigcooc.corpus.normalize import WIDE_SPACES, normalize, simplify
from bigcooc.settings import IngestSettings

_PREFIX_SLOTS = 1 << 22
_OTHER_PROPER_NOUN, _UNKNOWN = "nz", "x"
# jieba would cut Gödel, Москва and カメラ at every letter beyond ASCII. These are the Latin, Greek,
# Cyrillic, Armenian, Hebrew, Arabic, Indic and Thai letters, then kana and hangul.
_FOREIGN = (
    "\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0300-\u0e7f\u1e00-\u1fff"
    "\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"
)
_FOREIGN_LETTER = re.compile(f"[{_FOREIGN}]")
_FOREIGN_WORD = re.compile(f"((?<![A-Za-z])[A-Za-z]*+[{_FOREIGN}][A-Za-z{_FOREIGN}]*)")


def joined(phrase: str) -> str:
    """A word holds no space, so that every tool can read it back."""
    return "_".join(phrase.split())


class Segmenter:
    """The user's words are taken out first, since a segmenter's own dictionary is only advice."""

    def __init__(self, settings: IngestSettings, dictionary: dict[str, str]) -> None:
        self._settings, self._dictionary = settings, dictionary
        self._tags = {joined(word): tag for word, tag in dictionary.items()}
        lengths: dict[str, set[int]] = {}
        for word in dictionary:
            if len(word) > 1:
                lengths.setdefault(word[:2], set()).add(len(word))
        self._lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}
        self._may_start = np.zeros(_PREFIX_SLOTS if lengths else 0, dtype=bool)
        self._may_start[_pair_slots("".join(lengths))[::2]] = True

    def segment(self, text: str) -> str:
        """The same text with spaces between its words."""
        for space in f"\0{WIDE_SPACES}":
            text = text.replace(space, " ")
        if self._settings.normalize:
            text = normalize(text)
        if self._settings.simplify:
            text = simplify(text)
        words, position = [], 0
        for start, stop in self._dictionary_words(text):
            words += [*_cut(text[position:start]), joined(text[start:stop])]
            position = stop
        return " ".join([*words, *_cut(text[position:])])

    def tag(self, word: str) -> str:
        if word not in self._tags:
            return _jieba_tag(word) or _UNKNOWN
        return self._tags[word] or _jieba_tag(word) or _OTHER_PROPER_NOUN

    def _dictionary_words(self, text: str) -> Iterator[tuple[int, int]]:
        """Where they stand: the leftmost first, and of those the longest."""
        if not self._lengths:
            return
        free = 0
        for start in np.flatnonzero(self._may_start[_pair_slots(text)]).tolist():
            if start < free or _inside_latin_word(text, start):
                continue
            for length in self._lengths.get(text[start : start + 2], ()):
                word = text[start : start + length]
                if word in self._dictionary and not _inside_latin_word(text, start + len(word)):
                    free = start + len(word)
                    yield start, free
                    break


def _cut(text: str) -> Iterator[str]:
    """Stretches of spaced words."""
    import rjieba  # takes a moment to load, which segmented text should not pay

    for line in text.splitlines(keepends=True):
        parts = _FOREIGN_WORD.split(line) if _FOREIGN_LETTER.search(line) else [line]
        for place, part in enumerate(parts):
            yield part if place % 2 else " ".join(rjieba.cut(part))


def _pair_slots(text: str) -> np.ndarray:
    """A hash of each character with the next."""
    codes = np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)
    return (codes[:-1] * np.uint32(40_503) + codes[1:]) % _PREFIX_SLOTS


def _inside_latin_word(text: str, position: int) -> bool:
    around = text[position - 1 : position + 1] if position else ""
    return len(around) == 2 and around.isascii() and around.isalnum()


@lru_cache(maxsize=1 << 18)
def _jieba_tag(word: str) -> str | None:
    """jieba's tags do not depend on context, so a word is tagged once, not at each use."""
    import rjieba

    parts = rjieba.tag(word)
    return parts[0][1] if len(parts) == 1 and parts[0][1] != _UNKNOWN else None
