"""The systems that compare.py trains. A name is a method, or a method, a dot and a signal."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

BASE = "base"  # The model that all start from, which is measured as it is.
BASELINE = "ctx_sentence"

_LORA = "--lora-rank 8"  # Where a paper trains all of the base's weights.
_DISTANCE = "--context-distance learned"


@dataclass(frozen=True)
class System:
    """How a system is trained, and which tests tell something about it."""

    flags: str  # Of fairseq-train. {half} stands for half of the updates.
    history: Literal["none", "one", "long"]  # How many earlier sentences it reads.
    rates: tuple[float, ...] = (0.003, 0.001)  # Those to try, with the likelier first.
    has_gates: bool = False
    criterion: str = "ctx_cross_entropy"
    rate_of: str = ""  # Another system, whose rate it takes in place of tries of its own.
    augmented: str = ""  # A form of `augment`. It then goes on from the system `rate_of`.
    translates: bool = True
    on_whole_documents: bool = False  # In place of the sample, and for four times as long.
    baseline: str = BASELINE  # The system that its paired tests are against.

    def flags_for(self, updates: int) -> str:
        return self.flags.format(half=updates // 2)

    @property
    def tests(self) -> list[str]:
        """A set's name, after which a dot and a control may follow."""
        controls = {
            "none": [],
            "one": ["contrapro.shuffled"],
            "long": ["contrapro.shuffled", "passages-nearest"],
        }
        return ["contrapro", "passages", *controls[self.history]]


_PUBLISHED_FORMS = {
    BASELINE: System(f"--arch ctx_sentence {_LORA}", "none"),
    "2-to-1": System(f"--arch ctx_concat --target-context 0 {_LORA}", "one"),
    "2-to-2": System(f"--arch ctx_concat {_LORA}", "one"),
    "ctx_gated": System(f"--arch ctx_gated {_LORA}", "one", has_gates=True),
    "ctx_domemb": System(f"--arch ctx_domemb {_LORA}", "long"),
    "ctx_pool": System(f"--arch ctx_pool {_LORA}", "long", has_gates=True),
    "ctx_joint": System(f"--arch ctx_joint {_LORA}", "long", has_gates=True),
    "ctx_multisource": System("--arch ctx_multisource", "long", has_gates=True),
    "ctx_cache": System("--arch ctx_cache", "long", (0.0006, 0.002), has_gates=True),
    "ctx_docstar": System("--arch ctx_docstar --summary-heads 8", "long"),
}


def _variant(name: str, flags: str) -> System:
    """A method with more flags, at the same rate."""
    system = _PUBLISHED_FORMS[name]
    return replace(system, flags=f"{system.flags} {flags}".strip(), rate_of=name)


def _other_form(name: str, architecture: str) -> System:
    """A close relative of a method, at the same rate."""
    return replace(_variant(name, ""), flags=f"--arch {architecture} {_LORA}")


def _with_signals(name: str) -> dict[str, System]:
    """The thesis's signals: an upper bound, the curriculum, and augmentation with its control.

    Only the oracle is to change BLEU, so the others translate nothing. They are tested against
    the method without a signal.
    """
    curriculum = _variant(name, "--oracle pronoun --oracle-schedule 0:0.25,{half}:0")
    further = replace(_variant(name, ""), translates=False, has_gates=False, baseline=name)
    return {
        f"{name}.oracle": _variant(name, "--oracle pronoun"),
        f"{name}.curriculum": replace(curriculum, translates=False, baseline=name),
        f"{name}.augmented": replace(further, augmented="paper"),
        f"{name}.candidates": replace(further, augmented="candidates"),
    }


def _anchored(name: str, system: System) -> System:
    """The sample is rich in choices as it is, so nothing is thinned out."""
    flags = f"{system.flags} --choice-share 0 --commonest-share 1"
    return replace(system, flags=flags, criterion="ctx_anchored", rate_of=system.rate_of or name)


def _reseeded(name: str, system: System) -> System:
    """Another order of the batches and another start, which show how much is noise."""
    flags = f"{system.flags} --seed 2"
    return replace(
        system, flags=flags, rate_of=system.rate_of or name, translates=False, has_gates=False
    )


def _on_whole_documents(name: str, baseline: str, flags: str = "") -> System:
    """The sample's excerpts are too short to have a topic, or to repeat many words."""
    return replace(_variant(name, flags), on_whole_documents=True, baseline=baseline)


METHODS = {
    **_PUBLISHED_FORMS,
    "ctx_multisource-distance": _variant("ctx_multisource", _DISTANCE),
    "ctx_docstar-distance": _variant("ctx_docstar", _DISTANCE),
}
OTHER_FORMS = {
    "ctx_gated_wmt18": _other_form("ctx_gated", "ctx_gated_wmt18"),
    "ctx_joint_big": _other_form("ctx_joint", "ctx_joint_big"),
}
SIGNALS = _with_signals("2-to-2") | _with_signals("ctx_gated")
ANCHORED = {f"{name}.anchored": _anchored(name, system) for name, system in METHODS.items()}
SECOND_SEEDS = {f"{name}.seed-2": _reseeded(name, system) for name, system in METHODS.items()}
DOCUMENTS = {
    "ctx_sentence.documents": _on_whole_documents(BASELINE, "ctx_sentence.documents"),
    "ctx_domemb.documents": _on_whole_documents("ctx_domemb", "ctx_sentence.documents"),
    "ctx_pool.documents": _on_whole_documents("ctx_pool", "ctx_sentence.documents"),
    "ctx_cache.documents": _on_whole_documents("ctx_cache", BASE),
    "ctx_cache-100.documents": _on_whole_documents("ctx_cache", BASE, "--cache-size 100"),
}
SYSTEMS = {
    BASE: System("", "none"),
    **METHODS,
    **OTHER_FORMS,
    **SIGNALS,
    **ANCHORED,
    **DOCUMENTS,
    **SECOND_SEEDS,
}


class Published(NamedTuple):
    """What a paper reports for a system, and for the one that it compares that with."""

    metric: str
    score: float
    against: float | None
    source: str


_LOPES = "Lopes et al., Table 7"
PUBLISHED = {
    BASELINE: Published("ContraPro", 45.0, None, _LOPES),
    "2-to-1": Published("ContraPro", 48.0, 45.0, _LOPES),
    "2-to-2": Published("ContraPro", 70.8, 45.0, _LOPES),
    "ctx_multisource": Published("ContraPro", 42.6, 45.0, _LOPES),
    "ctx_cache": Published("ContraPro", 45.2, 45.0, _LOPES),
    "ctx_docstar": Published("ContraPro", 45.9, 45.0, _LOPES),
    "ctx_gated": Published("ContraPro", 57, 47, "thesis, chapter 3"),
    "ctx_domemb": Published("BLEU on TED", 33.8, 32.9, "thesis, chapter 4"),
    "ctx_pool": Published("BLEU on TED", 33.9, 32.9, "thesis, chapter 4"),
    "ctx_gated.oracle": Published("BLEU", 34.60, 29.53, "thesis, chapter 2"),
    "2-to-2.oracle": Published("BLEU", 35.18, 29.53, "thesis, chapter 2, noisy oracle"),
    "ctx_gated.curriculum": Published("ContraPro", 57, 57, "thesis, chapter 3, high rate"),
    "2-to-2.augmented": Published("ContraPro", 85.3, 75.4, "thesis, chapter 6"),
    "2-to-2.candidates": Published("ContraPro", 77.3, 75.4, "thesis, chapter 6"),
}
