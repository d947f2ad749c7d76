"""Cutting raw text into words, and tagging them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from bigcooc.corpus.text.characters import visible, with_mainland_zhe
from bigcooc.corpus.text.markup import without_markup
from bigcooc.corpus.text.normalize import HAN, WIDE_SPACES, normalize, simplify
from bigcooc.corpus.text.wordlists import joined
from bigcooc.settings import IngestSettings

_HAN_WORD = re.compile(f"{HAN}+")
_OTHER_PROPER_NOUN, _UNKNOWN = "nz", "x"
# jieba would cut Gödel, Москва and カメラ at every letter beyond ASCII. These are the Latin, Greek,
# Cyrillic, Armenian, Hebrew, Arabic, Indic and Thai letters, then kana and hangul.
_FOREIGN = (
    "\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0300-\u0e7f\u1e00-\u1fff"
    "\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"
)
_FOREIGN_LETTER = re.compile(f"[{_FOREIGN}]")
_FOREIGN_WORD = re.compile(f"((?<![A-Za-z])[A-Za-z]*+[{_FOREIGN}][A-Za-z{_FOREIGN}]*)")


class Segmenter:
    """jieba, with the user's words in a dictionary of its own, which no other corpus shares."""

    def __init__(self, settings: IngestSettings, dictionary: dict[str, tuple[str, int]]) -> None:
        self._settings = settings
        self._tags = {joined(word): tag for word, (tag, _) in dictionary.items()}
        frequencies = {word: count for word, (_, count) in dictionary.items() if len(word) > 1}
        chinese = {word: count for word, count in frequencies.items() if _HAN_WORD.fullmatch(word)}
        self._jieba = _jieba_with(chinese) if chinese else None
        # With them in its dictionary, rjieba cuts 奥迪 A4L and 马克·吐温, and finds AI in MAIL.
        # So terms that are not all Chinese are taken out of the text before it is cut.
        self._terms = frequencies.keys() - chinese.keys()
        # Each is sought by its first pair of characters that are not both Chinese. Its start would
        # do for a few terms, but those of a large dictionary start with almost any character.
        self._spans: dict[str, set[tuple[int, int]]] = {}  # by pair: its place, the term's length
        for term in self._terms:
            place = chinese_start.end() - 1 if (chinese_start := _HAN_WORD.match(term)) else 0
            self._spans.setdefault(term[place : place + 2], set()).add((place, len(term)))
        first, second = (re.escape("".join({pair[i] for pair in self._spans})) for i in (0, 1))
        self._pair = f"[{first}](?=[{second}])(?<!{HAN}(?={HAN}))"

    def prepared(self, text: str, skipped: Counter[str]) -> str:
        """Raw text as it is to be cut. It must start and end where a passage does."""
        if self._settings.clean:
            text = visible(text, skipped)
            text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        else:
            for space in f"\0{WIDE_SPACES}":
                text = text.replace(space, " ")
        if self._settings.normalize:
            text = normalize(text)
        if self._settings.clean:  # only now, as some corpora have tags and links in full width
            text = without_markup(text, skipped)
        return self.simplified(text) if self._settings.simplify else text

    def simplified(self, text: str) -> str:
        return simplify(with_mainland_zhe(text) if self._settings.clean else text)

    def cut(self, text: str) -> str:
        """The same text with spaces between its words."""
        words, position = [], 0
        for start, stop in self._find_terms(text):
            words += [*self._cut(text[position:start]), joined(text[start:stop])]
            position = stop
        return " ".join([*words, *self._cut(text[position:])])

    def tag(self, word: str) -> str:
        if word not in self._tags:
            return _jieba_tag(word) or _UNKNOWN
        return self._tags[word] or _jieba_tag(word) or _OTHER_PROPER_NOUN

    def _find_terms(self, text: str) -> Iterator[tuple[int, int]]:
        """Where they stand: the leftmost first, and of those the longest."""
        found, free = [], 0
        for pair in re.finditer(self._pair, text) if self._terms else ():
            at = pair.start()
            for place, length in self._spans.get(text[at : at + 2], ()):
                start, stop = at - place, at - place + length
                if start >= 0 and stop <= len(text) and text[start:stop] in self._terms:
                    found.append((start, stop))
        for edges in sorted(found, key=lambda edges: (edges[0], -edges[1])):
            if edges[0] >= free and not any(_inside_latin_word(text, at) for at in edges):
                free = edges[1]
                yield edges

    def _cut(self, text: str) -> Iterator[str]:
        """Stretches of spaced words."""
        import rjieba  # takes a moment to load, which segmented text should not pay

        cut = (self._jieba or rjieba).cut
        for line in text.splitlines(keepends=True):
            parts = _FOREIGN_WORD.split(line) if _FOREIGN_LETTER.search(line) else [line]
            for place, part in enumerate(parts):
                yield part if place % 2 else " ".join(cut(part))


def _jieba_with(frequencies: dict[str, int]) -> Any:
    import rjieba

    jieba = rjieba.Jieba()
    # Short words first, as a word's frequency must beat that of its parts.
    for word in sorted(frequencies, key=lambda word: (len(word), word)):
        jieba.add_word(word, max(frequencies[word], jieba.suggest_freq(word)), None)
    return jieba


def _inside_latin_word(text: str, position: int) -> bool:
    around = text[position - 1 : position + 1] if position else ""
    return len(around) == 2 and around.isascii() and around.isalnum()


@lru_cache(maxsize=1 << 18)
def _jieba_tag(word: str) -> str | None:
    """jieba's tags do not depend on context, so a word is tagged once, not at each use."""
    import rjieba

    parts = rjieba.tag(word)
    return parts[0][1] if len(parts) == 1 and parts[0][1] != _UNKNOWN else None
