"""Turns text into the terms that keyword search matches."""

import re
import sys
import threading
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from memories.search.english import IRREGULAR_FORMS, STOP_WORDS

if sys.version_info < (3, 15):
    from Stemmer import Stemmer

    EnglishStemmer = partial(Stemmer, "english", 0)
else:
    from snowballstemmer.english_stemmer import EnglishStemmer

# Raise it whenever the same memory would get other terms: stored ones are then made again.
ANALYSER_VERSION = 1

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark the words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|({_WORD}(?:[-./\\:@]{{1,3}}{_WORD})*)")
_JOINER = re.compile(r"[-./\\:@]+")
_PART_BOUNDARY = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_IDENTIFIER = re.compile(
    r"\w_\w|[a-z][A-Z]|\w\w\.[a-z]|/\w+/|::|[A-Za-z]-?[0-9]{2}|[0-9][a-f][0-9]"
)
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|d|m|ll|re|ve)\b|(?<=n)['’](?=t\b)", re.IGNORECASE)
# Accents, Hebrew and Arabic vowel points, and characters that take no space.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\u00ad\u200c\u200d\u2060\ufe0f\ufeff]"
)
_STROKED_LETTERS = str.maketrans(
    dict(zip("øØłŁđĐı", "oOlLdDi", strict=True)) | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)
_LONGEST_CACHED = 40
_LONGEST_STEMMED = 60

_stemmers = threading.local()


class Word(NamedTuple):
    """A word as one term, and the terms of its parts if it has some, as `parseHttpDate` does."""

    term: int
    parts: tuple[int, ...] = ()
    is_stop_word: bool = False


class QueryTerms(NamedTuple):
    """A memory holds a word if it has its term or all its parts. Phrases only add to a score."""

    words: list[Word]
    phrases: list[int]
    identifiers: list[int]  # The terms of those words and phrases that look like code.
    only_stop_words: bool

    @property
    def terms(self) -> list[int]:
        of_words = (term for word in self.words for term in (word.term, *word.parts))
        return list(dict.fromkeys((*of_words, *self.phrases)))


class _Chunk(NamedTuple):
    """What stood between two spaces."""

    words: tuple[Word, ...]
    phrases: tuple[int, ...]
    identifiers: tuple[int, ...]
    stored_terms: tuple[int, ...]
    length: int


def term_of(text: str) -> int:
    """Terms are 32-bit hashes, so that no process has to hold a vocabulary."""
    return zlib.crc32(text.encode(errors="replace"))


def count_terms(text: str) -> tuple[Counter[int], int]:
    """How often each term occurs in a text to be stored, and its length without stop words."""
    counts: Counter[int] = Counter()
    length = 0
    for chunk in _chunks(text):
        counts.update(chunk.stored_terms)
        length += chunk.length
    return counts, length


def analyse_query(text: str) -> QueryTerms:
    """The query's distinct words. Stop words count only when it has no others."""
    chunks = list(_chunks(text))
    words = list(dict.fromkeys(word for chunk in chunks for word in chunk.words))
    phrases = list(dict.fromkeys(phrase for chunk in chunks for phrase in chunk.phrases))
    identifiers = list(dict.fromkeys(term for chunk in chunks for term in chunk.identifiers))
    telling = [word for word in words if not word.is_stop_word]
    return QueryTerms(telling or words, phrases, identifiers, only_stop_words=not telling)


def telling_terms(text: str) -> list[int]:
    return [word.term for chunk in _chunks(text) for word in chunk.words if not word.is_stop_word]


def _chunks(text: str) -> Iterator[_Chunk]:
    for chunk in text.split():
        yield _analyse_cached(chunk) if len(chunk) <= _LONGEST_CACHED else _analyse(chunk)


def _analyse(chunk: str) -> _Chunk:
    words: list[Word] = []
    phrases: list[int] = []
    identifiers: list[int] = []
    characters: list[int] = []
    folded = _fold(chunk)
    for unspaced, compound in _TOKEN.findall(_CONTRACTION.sub("", folded)):
        if unspaced:
            pairs = [unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1))]
            words += [Word(term_of(pair)) for pair in pairs]
            characters += map(term_of, unspaced) if len(unspaced) > 1 else ()
        else:
            pieces = _JOINER.split(compound)
            words += map(_word, pieces)
            if len(pieces) > 1:
                phrases.append(term_of("/".join(pieces).casefold()))
            if _IDENTIFIER.search(compound):
                identifiers.append(phrases[-1] if len(pieces) > 1 else words[-1].term)
    if not words and folded:
        # An emoji or an operator on its own can still be searched for.
        words.append(Word(term_of(folded), is_stop_word=True))
    terms = [term for word in words for term in (word.term, *word.parts)]
    length = sum(len(word.parts) or 1 for word in words if not word.is_stop_word)
    stored = (*terms, *phrases, *characters)
    return _Chunk(tuple(words), tuple(phrases), tuple(identifiers), stored, length)


_analyse_cached = lru_cache(maxsize=16_384)(_analyse)


def _fold(text: str) -> str:
    if text.isascii():
        return text
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_STROKED_LETTERS)


def _word(text: str) -> Word:
    parts = [part.casefold() for part in _PART_BOUNDARY.split(text) if part]
    whole = "".join(parts) or text
    if len(parts) < 2:
        return Word(_stem_term(whole), is_stop_word=whole in STOP_WORDS)
    return Word(_stem_term(whole), tuple(map(_stem_term, parts)))


def _stem_term(word: str) -> int:
    if len(word) > _LONGEST_STEMMED:
        return term_of(word)
    if not hasattr(_stemmers, "english"):
        _stemmers.english = EnglishStemmer()
    return term_of(_stemmers.english.stemWord(IRREGULAR_FORMS.get(word, word)))
