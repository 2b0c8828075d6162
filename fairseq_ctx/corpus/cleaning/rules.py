"""Faults of one sentence pair. A sentence that has no target is judged by its source."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from fairseq_ctx.corpus.document import Sentence
from fairseq_ctx.corpus.languages import primary
from fairseq_ctx.errors import InputError

Rule = Callable[[Sentence], bool]  # True for a sentence that is to go.

_TAG = re.compile(r"</?[A-Za-z][A-Za-z0-9:-]*(\s[^<>]*)?/?>|<!--")
_DIGIT = re.compile(r"\d")
# The identifier guesses on less text than this, and would drop much that is right.
_FEWEST_WORDS_TO_IDENTIFY = 4


def sides(sentence: Sentence) -> tuple[str, ...]:
    return (sentence.source,) if sentence.target is None else (sentence.source, sentence.target)


def empty(sentence: Sentence) -> bool:
    return "" in sides(sentence)


def shorter_than(words: int) -> Rule:
    return lambda sentence: any(len(text.split()) < words for text in sides(sentence))


def longer_than(words: int) -> Rule:
    return lambda sentence: any(len(text.split()) > words for text in sides(sentence))


def word_longer_than(characters: int) -> Rule:
    return lambda sentence: any(
        max(map(len, text.split()), default=0) > characters for text in sides(sentence)
    )


def ratio_above(ratio: float) -> Rule:
    """Of the lengths in characters, either way round."""

    def rule(sentence: Sentence) -> bool:
        lengths = [len(text) for text in sides(sentence)]
        return max(lengths) > ratio * min(lengths)

    return rule


def html(sentence: Sentence) -> bool:
    return any(_TAG.search(text) for text in sides(sentence))


def other_digits(sentence: Sentence) -> bool:
    """Only digits and their order count: 1,000.5 is 1.000,5, in any script."""
    return len({tuple(map(int, _DIGIT.findall(text))) for text in sides(sentence)}) > 1


def unfinished(sentence: Sentence) -> bool:
    return not all(text and unicodedata.category(text[-1])[0] == "P" for text in sides(sentence))


def other_language(languages: Sequence[str]) -> Rule:
    import py3langid  # type: ignore[import-untyped]

    codes = [primary(language) for language in languages]
    known = {code for code, _ in py3langid.rank("text")}
    if unknown := [code for code in codes if code not in known]:
        raise InputError(
            f"the language identifier does not know {unknown[0]!r}; it takes codes such as en"
        )
    return lambda sentence: any(
        len(text.split()) >= _FEWEST_WORDS_TO_IDENTIFY and py3langid.classify(text)[0] != code
        for text, code in zip(sides(sentence), codes, strict=False)
    )
