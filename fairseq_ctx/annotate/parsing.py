"""Dependency parses by spaCy, as plain values that can be stored or sent between processes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from fairseq_ctx.corpus.languages import primary
from fairseq_ctx.errors import InputError
from fairseq_ctx.extras import require

MODELS = {"en": "en_core_web_sm", "de": "de_core_news_sm", "fr": "fr_core_news_md"}
_IN_PHRASE = ("det", "amod", "compound", "nummod", "poss", "nk")
_INVERSION = re.compile(r"(?<=\w)(?:-t)?(-(?:il|elle)s?)\b(?!-)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Word:
    index: int
    text: str
    start: int  # In the characters of its sentence.
    lemma: str
    pos: str  # The universal tag.
    tag: str  # The treebank's own.
    relation: str
    head: int  # A root is its own head.
    features: Mapping[str, str]

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def lower(self) -> str:
        """Without the hyphen that spaCy leaves on an inverted pronoun."""
        return self.text.lower().lstrip("-") or self.text

    @property
    def gender(self) -> str:
        """m, f or n, or "" where the parser gives none."""
        return self.features.get("Gender", "")[:1].lower()


@dataclass(frozen=True, slots=True)
class Parse:
    text: str
    words: tuple[Word, ...]

    def head(self, word: Word) -> Word:
        return self.words[word.head]

    def children(self, word: Word, *relations: str) -> list[Word]:
        """Its dependants, or those in one of these relations."""
        below = (w for w in self.words if w.head == word.index != w.index)
        return [w for w in below if not relations or w.relation in relations]

    def phrase(self, noun: Word) -> str:
        """A noun with the determiner and the modifiers that stand before it."""
        first = noun
        while modifiers := [
            w for w in self.children(first, *_IN_PHRASE) if w.index < first.index and w.pos != "ADP"
        ]:
            first = modifiers[0]
        return self.text[first.start : noun.end]


class Parser:
    """`model` is the name or folder of a spaCy pipeline; English, German and French have one."""

    def __init__(self, language: str, model: str | None = None) -> None:
        language = primary(language)
        if not (model := model or MODELS.get(language)):
            raise InputError(f"no default spaCy model for {language!r}; name one")
        spacy = require("spacy", "parsing")
        try:
            self._pipeline = spacy.load(model, exclude=["ner"])
        except (OSError, AttributeError):  # The second, for a package that is no model.
            raise InputError(
                f"{model} is neither an installed spaCy model nor the folder of one; "
                f"to get a published model, run: python -m spacy download {model}"
            ) from None
        if self._pipeline.lang != language:
            raise InputError(
                f"the spaCy model {model} is for {self._pipeline.lang}, not {language}"
            )
        if not self._pipeline.has_pipe("parser"):
            raise InputError(f"the spaCy model {model} has no dependency parser")

    @property
    def stop_words(self) -> frozenset[str]:
        return frozenset(self._pipeline.Defaults.stop_words)

    def parse(self, texts: Iterable[str]) -> dict[str, Parse]:
        """The parse of each distinct text. Its words have straight apostrophes."""
        distinct = list(dict.fromkeys(texts))
        plain = (self._tokenize(text.replace("’", "'")) for text in distinct)
        return {
            text: Parse(text, tuple(map(_word, tokens)))
            for text, tokens in zip(
                distinct, self._pipeline.pipe(plain, batch_size=128), strict=True
            )
        }

    def _tokenize(self, text: str) -> Any:
        """Makes "-elle" a token, as the French models know it; their tokeniser does not always."""
        tokens = self._pipeline.make_doc(text)
        if self._pipeline.lang != "fr":
            return tokens
        starts = {token.idx for token in tokens}
        for match in _INVERSION.finditer(text):
            starts -= set(range(*match.span()))
            starts |= {match.start(), match.start(1)}
        gaps = {token.idx + len(token) for token in tokens if token.whitespace_}
        spans = list(pairwise([*sorted(starts), len(text)]))
        spaces = [end - 1 in gaps for _, end in spans]
        words = [text[start : end - gap] for (start, end), gap in zip(spans, spaces, strict=True)]
        return type(tokens)(tokens.vocab, words=words, spaces=spaces)


def _word(token: Any) -> Word:
    return Word(
        index=token.i,
        text=token.text,
        start=token.idx,
        lemma=token.lemma_.lower(),
        pos=token.pos_,
        tag=token.tag_,
        relation=token.dep_,
        head=token.head.i,
        features=token.morph.to_dict(),
    )
