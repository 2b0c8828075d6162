"""The noun that an English "it" or "they" stands for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from fairseq_ctx.annotate.parsing import Parse, Word
from fairseq_ctx.annotate.pleonastic import is_pleonastic
from fairseq_ctx.annotate.words import word_set

SUBJECTS = ("nsubj", "nsubjpass")
PLURAL = word_set("they them their")
_SINGULAR = word_set("it its")
REFERRING = _SINGULAR | PLURAL  # The pronouns that the rules resolve.
_UNNAMED = word_set("this something anything one")
_PERSONAL = word_set("me you him her us")

_PEOPLE = word_set(
    """man woman guy girl boy lady gentleman person friend father mother dad daddy mom mum mommy
    parent son daughter brother sister husband wife uncle aunt cousin boyfriend girlfriend
    grandfather grandmother kid doctor nurse officer agent detective cop captain boss king queen
    president lawyer judge teacher student killer victim suspect witness partner client patient
    driver owner sir madam dude buddy honey sweetheart people folk guest
    slave thief enemy witch twin adult colleague ally spy"""
)
_CREATURES = word_set("child baby guard chick animal beast dog cat horse wolf bird alien demon")
_PERSON_ENDINGS = ("alist", "ogist", "ician", "man")
_AGENT_ENDINGS = ("er", "or", "ist", "ian", "man", "ant", "ee")
_THINGS = word_set(
    """paper letter number computer flower finger shoulder answer order power offer corner tower
    container folder door floor color mirror motor error sensor list wrist plant tree knee fee"""
)
_HUMAN_ACTS = word_set(
    """say tell ask call think know want believe decide try find kill shoot arrest take send give
    put offer pay sell buy steal build burn use bring let talk speak see hear like love hate hire
    catch follow wait learn agree refuse plan predict write"""
)
_GROUPS = word_set(
    """police family team crew company government army staff couple group gang jury council
    committee board agency department hospital bank everyone everybody someone somebody"""
)
# Nouns that mostly measure, date or fill a phrase.
_EMPTY = word_set(
    """time way lot kind sort bit course fact matter sake hell god thanks second minute hour day
    night morning week month year moment today tonight tomorrow yesterday while rest couple
    dozen hundred thousand million mile percent"""
)
_ROLES = {"nsubj": 1.0, "nsubjpass": 1.0, "ROOT": 0.9, "dobj": 0.8, "attr": 0.8, "appos": 0.6}
_TOPIC = 0.6  # After "about" or "with".
_OBLIQUE = 0.4
_RECENCY = 2.0  # Salience is divided by this with each sentence.
_FAINTEST = 0.25
_LEAD = 1.3  # How many times as salient as its best rival an antecedent is.


@dataclass(frozen=True, slots=True)
class Passage:
    """A sentence after those that come before it in its document."""

    sentences: Sequence[Parse]
    position: int = 0  # Of the last sentence in the corpus, from 0.


@dataclass(frozen=True, slots=True)
class Mention:
    distance: int  # In sentences before the pronoun's.
    word: Word  # The head.


class Resolver(Protocol):
    def antecedent(self, passage: Passage, pronoun: Word) -> Mention | None:
        """The noun that a pronoun of the last sentence refers to, or None where in doubt."""


class Rules:
    """Takes the most salient noun that agrees, by recency, grammatical role and repetition."""

    def antecedent(self, passage: Passage, pronoun: Word) -> Mention | None:
        sentences = passage.sentences
        forms = PLURAL if pronoun.lower in PLURAL else _SINGULAR
        if is_pleonastic(sentences[-1], pronoun) or _has_rival(sentences[-1], pronoun, forms):
            return None
        nouns = candidates(sentences, pronoun)
        salience: dict[str, float] = defaultdict(float)  # By lemma; "" is what has no noun.
        latest: dict[str, Mention] = {}
        for mention in _before(sentences, pronoun):
            parse, word = sentences[-1 - mention.distance], mention.word
            if mention in nouns:
                name = word.lemma
                latest[name] = mention
                if _renames(parse, word):
                    salience.clear()
            elif word.lower in forms and not is_pleonastic(parse, word):
                name = _leader(salience, latest, parse, word, mention.distance)
            elif word.lower in _UNNAMED and word.pos == "PRON" and forms is _SINGULAR:
                name = ""
            else:
                continue
            salience[name] += _prominence(parse, word) * _RECENCY**-mention.distance
        chosen = latest.get(_leader(salience, latest, sentences[-1], pronoun, 0))
        return chosen if chosen and is_single_noun(passage, chosen) else None


def _has_rival(parse: Parse, pronoun: Word, forms: frozenset[str]) -> bool:
    """In "they moved them" there are two referents, and either may be the salient one."""
    arguments = parse.children(parse.head(pronoun), *SUBJECTS, "dobj")
    return any(word != pronoun and word.lower in forms for word in arguments)


def _renames(parse: Parse, noun: Word) -> bool:
    """After "it is my boat", the boat is what "it" means."""
    subjects = parse.children(parse.head(noun), "nsubj")
    return noun.relation == "attr" and any(w.lower in ("it", "this", "that") for w in subjects)


def _prominence(parse: Parse, word: Word) -> float:
    if word.relation == "pobj" and parse.head(word).lower in ("about", "with"):
        return _TOPIC
    return _ROLES.get(word.relation, _OBLIQUE)


def _leader(
    salience: dict[str, float], latest: dict[str, Mention], parse: Parse, word: Word, distance: int
) -> str:
    """What a pronoun at this distance refers to, or "" where nothing clearly leads."""
    names = sorted(salience, key=salience.__getitem__, reverse=True)
    if _is_agent(parse, word):
        names = [name for name in names if not name or is_animate(latest[name].word)]
    best, rival, *_ = [*(salience[name] * _RECENCY**distance for name in names), 0, 0]
    return names[0] if best >= max(_FAINTEST, _LEAD * rival) else ""


def _is_agent(parse: Parse, pronoun: Word) -> bool:
    """Whether "they" do what only people do, which without an antecedent means "someone"."""
    if pronoun.lower != "they" or pronoun.relation != "nsubj":
        return False
    verb = parse.head(pronoun)
    objects = parse.children(verb, "dobj", "dative")
    return verb.lemma in _HUMAN_ACTS or any(word.lower in _PERSONAL for word in objects)


def is_animate(noun: Word) -> bool:
    """A guess from a short list and from its ending."""
    listed = noun.lemma in _PEOPLE | _GROUPS | _CREATURES or noun.lemma.endswith(_AGENT_ENDINGS)
    return (listed and noun.lemma not in _THINGS) or noun.pos != "NOUN"


def _before(sentences: Sequence[Parse], pronoun: Word) -> Iterator[Mention]:
    for distance in reversed(range(len(sentences))):
        words = sentences[-1 - distance].words
        yield from (Mention(distance, w) for w in (words if distance else words[: pronoun.index]))


def candidates(sentences: Sequence[Parse], pronoun: Word) -> list[Mention]:
    """The heads before a pronoun of the last sentence that could be its antecedent, in order."""
    plural = pronoun.lower in PLURAL
    return [
        mention
        for mention in _before(sentences, pronoun)
        if _agrees(sentences[-1 - mention.distance], mention.word, plural)
        and (mention.distance or not _same_clause(sentences[-1], mention.word, pronoun))
    ]


def is_single_noun(passage: Passage, mention: Mention) -> bool:
    """Whether it is a common noun that is not one of several joined by "and"."""
    parse = passage.sentences[-1 - mention.distance]
    return mention.word.pos == "NOUN" and not _is_joined(parse, mention.word)


def _is_joined(parse: Parse, word: Word) -> bool:
    return any(w.pos in ("NOUN", "PROPN", "PRON") for w in parse.children(word, "conj"))


def _agrees(parse: Parse, word: Word, plural: bool) -> bool:
    if plural and word.lemma in _GROUPS - _EMPTY and word.relation != "compound":
        return True
    if word.pos not in ("NOUN", "PROPN") or word.lemma in _EMPTY:
        return False
    if word.relation in ("compound", "npadvmod", "intj", "amod", "nmod"):
        return False
    if plural:
        return word.tag in ("NNS", "NNPS") or _is_joined(parse, word)
    if word.pos == "PROPN":  # Most bare names are people's.
        return word.tag == "NNP" and bool(parse.children(word, "det"))
    return word.tag == "NN" and not (word.lemma in _PEOPLE or word.lemma.endswith(_PERSON_ENDINGS))


def _same_clause(parse: Parse, noun: Word, pronoun: Word) -> bool:
    """Whether they are arguments of one verb, where only a reflexive could refer to the noun."""
    if pronoun.relation == "poss" or noun.relation == "poss":
        return False
    if [word.text for word in parse.words[noun.index + 1 : pronoun.index]] == [","]:
        return False  # "The car, it broke down."
    above = parse.head(noun)
    return (above.head if noun.relation == "pobj" else above.index) == pronoun.head
