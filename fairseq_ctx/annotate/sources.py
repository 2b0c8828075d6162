"""What the source alone says of its pronouns: which refer, and to what."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from fairseq_ctx.annotate.annotation import Antecedent, PronounLink
from fairseq_ctx.annotate.coreference import Passage, Resolver, Rules, candidates
from fairseq_ctx.annotate.parsing import Parse, Parser, Word
from fairseq_ctx.annotate.pleonastic import is_pleonastic
from fairseq_ctx.annotate.words import base_language, spans, tokenize, word_set

REFERRING = word_set("it its they them their")  # The pronouns that the rules resolve.


class SourceAnnotator:
    """Without a `resolver`, only English has antecedents."""

    def __init__(
        self, language: str, parser: Parser | None = None, resolver: Resolver | None = None
    ) -> None:
        self._language, self._parser = language, parser
        self.is_english = base_language(language) == "en"
        self.resolver = resolver or (Rules() if self.is_english else None)

    @cached_property
    def parser(self) -> Parser:
        return self._parser or Parser(self._language)

    def pronouns(self, before: str, sentence: str) -> tuple[PronounLink, ...]:
        """Of a sentence that has one other before it."""
        if not (before.strip() and REFERRING.intersection(tokenize(sentence.lower()))):
            return ()
        parses = self.parser.parse([before, sentence])
        return tuple(link for _, link in self.links(Passage([parses[before], parses[sentence]])))

    def links(self, passage: Passage) -> Iterator[tuple[Word, PronounLink]]:
        """The last sentence's pronouns that can stand for a noun."""
        parse = passage.sentences[-1]
        for word in parse.words:
            if not (word.lower in REFERRING if self.is_english else word.pos == "PRON"):
                continue
            mention = self.resolver.antecedent(passage, word) if self.resolver else None
            antecedent = None
            if mention:
                holder = passage.sentences[-1 - mention.distance]
                antecedent = Antecedent(mention.distance, place_of(holder, mention.word))
            nouns = candidates(passage.sentences, word) if self.is_english else []
            pair = Passage(passage.sentences[-2:])
            near = Rules().antecedent(pair, word) if self.is_english else None
            yield (
                word,
                PronounLink(
                    place_of(parse, word),
                    pleonastic=self.is_english and is_pleonastic(parse, word),
                    antecedent=antecedent,
                    nearest=nouns[-1].distance if nouns else None,
                    earlier=place_of(pair.sentences[0], near.word)
                    if near and near.distance
                    else None,
                ),
            )


def place_of(parse: Parse, word: Word) -> int:
    """The token of `tokenize` in which a parser's word ends."""
    return max(bisect_right([start for start, _ in spans(parse.text)], word.end - 1) - 1, 0)
