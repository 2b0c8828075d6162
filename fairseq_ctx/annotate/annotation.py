"""What is known of one sentence pair. Places count the tokens of `words.tokenize`, from 0."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass


@dataclass(frozen=True, slots=True)
class Antecedent:
    distance: int  # In sentences before the pronoun's.
    source: int  # The place of its head.
    target: int | None = None  # That of its translation, if the pronoun's agrees with it.
    sure: bool = True  # False where only the translation's gender chose it.


@dataclass(frozen=True, slots=True)
class PronounLink:
    source: int
    target: int | None = None
    pleonastic: bool = False
    antecedent: Antecedent | None = None
    nearest: int | None = None  # The distance of the nearest noun that it could stand for.
    earlier: int | None = None  # Its antecedent in the previous source, by the rules on those two.
    gender: str = ""  # Of its translation: m, f or n.
    variants: tuple[str, ...] = ()  # The target sentence with each other gender.

    @property
    def decided_at(self) -> int | None:
        """The distance of the antecedent that makes its variants wrong, if there is one."""
        noun = self.antecedent
        return noun.distance if self.variants and noun and noun.target is not None else None


@dataclass(frozen=True, slots=True)
class Annotation:
    links: str = ""  # Word alignment, as `i-j i-j`.
    repeated_source: tuple[int, ...] = ()  # Words that the previous sentence has too.
    repeated_target: tuple[int, ...] = ()
    pronouns: tuple[PronounLink, ...] = ()

    def to_json(self) -> str:
        record = {key: value for key, value in asdict(self).items() if value}
        return json.dumps(record, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, line: str | bytes) -> Annotation:
        record = json.loads(line)
        for link in record.get("pronouns", ()):
            link["antecedent"] = link["antecedent"] and Antecedent(**link["antecedent"])
            link["variants"] = tuple(link["variants"])
        return cls(
            record.get("links", ""),
            tuple(record.get("repeated_source", ())),
            tuple(record.get("repeated_target", ())),
            tuple(PronounLink(**link) for link in record.get("pronouns", ())),
        )
