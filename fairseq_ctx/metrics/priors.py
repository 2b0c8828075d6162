"""What a system prefers where no answer is right (thesis, chapter 6, Tables 10 to 12)."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.challenge.wording import words
from fairseq_ctx.metrics.accuracy import Scores, unattacked

_GENDERS = {"m": "masculine", "f": "feminine", "n": "neuter"}  # As ContraCAT's candidates.
_ROLES = ("subject", "object")
_POSITIONS = ("first", "second", "same antecedent")

_Choices = list[tuple[ContrastiveItem, int | None]]  # None for a tie.


@dataclass(frozen=True)
class Distribution:
    total: int  # Items or, for position, pairs of items.
    shares: dict[str, float]


def priors(
    items: Sequence[ContrastiveItem], runs: Sequence[Scores], *, first_wins: bool = False
) -> dict[str, Distribution]:
    """A distribution for each template of items without a right answer, over all runs."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    rows = unattacked(items, [row for row, item in enumerate(items) if item.correct is None])
    for scores in runs:
        templates: dict[str, _Choices] = defaultdict(list)
        for item, its in ((items[row], scores[row]) for row in rows):
            decided = first_wins or its.count(min(its)) == 1
            choice = its.index(min(its)) if decided else None
            templates[item.labels.get("template", "priors")].append((item, choice))
        for name, choices in templates.items():
            kinds, outcomes = _outcomes(name, choices)
            counts[name].update(dict.fromkeys(kinds, 0) | Counter(outcomes))
    return {
        name: Distribution(of.total() // len(runs), {k: n / of.total() for k, n in of.items()})
        for name, of in counts.items()
        if of.total()
    }


def _outcomes(template: str, choices: _Choices) -> tuple[Sequence[str], Iterator[str]]:
    """The outcomes that are always listed, and those that occurred."""
    if not all(i.labels.get("step") == "priors" and len(i.candidates) == 3 for i, _ in choices):
        return (), ("tie" if n is None else f"candidate {n + 1}" for _, n in choices)
    if template.endswith("position"):
        return _POSITIONS, _positions(choices)
    if template.endswith("role"):
        return _ROLES, (_ROLES[n] if (n := _noun(*c)) is not None else "neither" for c in choices)
    names = list(_GENDERS.values())
    return names, ("tie" if n is None else names[n] for _, n in choices)


def _noun(item: ContrastiveItem, choice: int | None) -> int | None:
    """Which of the item's two nouns has the chosen gender."""
    genders = item.labels.get("genders", "")[:2]
    gender = None if choice is None else list(_GENDERS)[choice]
    return genders.index(gender) if gender and gender in genders else None


def _positions(choices: _Choices) -> Iterator[str]:
    """An outcome for each two items that name the same nouns in either order."""
    waiting: dict[tuple[object, ...], list[int | None]] = defaultdict(list)
    for item, choice in choices:
        text = item.source, *sorted(words(" ".join(item.source_context)))
        genders, noun = item.labels.get("genders", ""), _noun(item, choice)
        if not (partners := waiting[text, genders[::-1]]):
            waiting[text, genders].append(noun)
            continue
        both = {noun, partners.pop()}
        yield "neither" if None in both else _POSITIONS[2 if len(both) == 2 else noun or 0]
