"""The gender of a translated pronoun, and the sentence with each other gender."""

import re

from fairseq_ctx.annotate.parsing import Parse, Word
from fairseq_ctx.annotate.pleonastic import is_impersonal
from fairseq_ctx.annotate.words import cased_like

GERMAN = {"Nom": {"m": "er", "f": "sie", "n": "es"}, "Acc": {"m": "ihn", "f": "sie", "n": "es"}}
FRENCH_OPPOSITES = {"il": "elle", "elle": "il", "ils": "elles", "elles": "ils"}

_GERMAN_CASES = {"sb": "Nom", "oa": "Acc"}  # By the relations of the two parsers.
_ENGLISH_CASES = {"nsubj": "Nom", "nsubjpass": "Nom", "dobj": "Acc", "pobj": "Acc"}
_RIVALS = {"er": ("he",), "ihn": ("him",), "sie": ("she", "her", "they", "them")}

# For each gender: words that would have to change with its pronoun, and words that show it.
_AGREEING = {
    "m": r"er|ihn|ihm|sein(e[mnrs]?)?",
    "f": r"sie|ihr(e[mnrs]?)?",
    "n": r"ihm|sein(e[mnrs]?)?",
}
_SHOWING = {
    "m": r"er|ihn|ihm|de[rnm]|diese[rnm]|[kmds]?ein(e[nm])?|ihren|unseren|euren",
    "f": r"sie|ihre?|die|der|dieser?|[kmds]?einer?|unsere|eure",
    "n": r"ihm|das|dem|diese[sm]|[kmds]?ein(em)?",
}
_NAMING = re.compile(r"\bit ?(['’]s|is|was)( not|n['’]t)? (an?|the|my|your|his|her|our|their)\b")

Forms = tuple[str, tuple[str, ...]]  # A gender, or "" for none, and the wrong variants.


def noun_gender(noun: Word, *, plural: bool) -> str:
    """m, f or n, or "" for any other word and number."""
    fits = noun.pos in ("NOUN", "PROPN") and (noun.features.get("Number") == "Plur") == plural
    return noun.gender if fits else ""


def forms_of(language: str, source: Parse, original: Word, target: Parse, pronoun: Word) -> Forms:
    """Of the `pronoun` that translates `original`. Only German and French have variants."""
    if language == "de":
        return _german(source, original, target, pronoun)
    if language != "fr":
        return pronoun.gender, ()
    if pronoun.lower not in FRENCH_OPPOSITES or is_impersonal(target, pronoun):
        return "", ()
    wrong = with_other_french_subject(target.text, pronoun.end - len(pronoun.lower), pronoun.end)
    return "f" if pronoun.lower.startswith("e") else "m", (wrong,)


def stands_alone(source: str, target: str, gender: str) -> bool:
    """Whether the German variants of this pair are whole sentences that only context rules out.

    It has one "it", which no other word agrees with, and not that of "it is a ...", which is
    often "es" whatever it stands for.
    """
    agreeing = re.findall(rf"\b({_AGREEING[gender]})\b", target.lower())
    single = len(re.findall(r"\bit\b", source.lower())) == 1
    return single and len(agreeing) <= (gender != "n") and not _NAMING.search(source.lower())


def may_show(gender: str, german: str) -> bool:
    """Whether a text has a pronoun or a determiner that can be of this gender."""
    return bool(re.search(rf"\b({_SHOWING[gender]})\b", german.lower()))


def with_other_french_subject(text: str, start: int, end: int) -> str:
    """Changes the il, elle, ils or elles at this place, and no word that agrees with it."""
    other = FRENCH_OPPOSITES[text[start:end].lower()]
    elided, full = (r"\b([sS])['’]$", r"\1i "), (r"\b([sS])i $", r"\1'")
    before = re.sub(*(elided if other.startswith("e") else full), text[:start])
    return before + cased_like(other, text[start:end]) + text[end:]


def _german(source: Parse, original: Word, target: Parse, pronoun: Word) -> Forms:
    """For "it" in the nominative or accusative, where nothing else would have to change."""
    gender = {"er": "m", "ihn": "m", "sie": "f", "es": "n"}.get(pronoun.lower, "")
    others = {word.lower for word in source.words}
    if original.lower != "it" or not gender or others.intersection(_RIVALS.get(pronoun.lower, ())):
        return "", ()
    case, verb = _GERMAN_CASES.get(pronoun.relation), target.head(pronoun)
    if pronoun.lower == "sie":
        starts = not re.search(r"[\w,]\s*$", target.text[: pronoun.start])
        plural = case == "Nom" and verb.features.get("Number") == "Plur"
        if plural or (pronoun.text != "sie" and not starts):
            return "", ()  # "they", or the polite "you".
    if gender == "m":
        case = "Nom" if pronoun.lower == "er" else "Acc"
    elif case != _ENGLISH_CASES.get(original.relation):
        case = None  # One of the parsers may be wrong.
    if case is None or "its" in others or "itself" in others:
        return gender, ()
    before, after = target.text[: pronoun.start], target.text[pronoun.end :]
    forms = (form for other, form in GERMAN[case].items() if other != gender)
    return gender, tuple(before + cased_like(form, pronoun.text) + after for form in forms)
