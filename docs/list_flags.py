"""Writes docs/flags.md, from the parsers of the commands."""

import argparse
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.models.transformer import TransformerModel
from fairseq.tasks.translation import TranslationConfig

from fairseq_ctx.cli.main import build_parser
from fairseq_ctx.criterions.ranking import RankingConfig
from fairseq_ctx.models.base import ContextModel
from fairseq_ctx.optim.muon import MuonConfig
from fairseq_ctx.optim.plateau import PlateauConfig
from fairseq_ctx.tasks.config import DocumentTranslationConfig

HEAD = """# Every flag

`python docs/list_flags.py` writes this page from the code. fairseq's own flags are
left out."""


def flags_of(source: object) -> dict[str, argparse.Action]:
    """Those of one of fairseq's configurations or models."""
    parser = argparse.ArgumentParser(add_help=False)
    if hasattr(source, "add_args"):
        source.add_args(parser)
    else:
        gen_parser_from_dataclass(parser, source)
    return {action.dest: action for action in parser._actions}


def beyond(ours: object, theirs: object) -> list[argparse.Action]:
    known = flags_of(theirs)
    return [action for name, action in flags_of(ours).items() if name not in known]


def row(action: argparse.Action) -> str:
    value = "|".join(map(str, action.choices or ())) or action.metavar or action.dest.upper()
    value = " ".join(value) if isinstance(value, tuple) else value
    value += "..." * (action.nargs in ("+", "*"))
    usage = f"{', '.join(action.option_strings)} {value * (action.nargs != 0)}".strip()
    meaning = (action.help or "") % {"default": action.default}
    if isinstance(action.default, str | float | int) and not (
        "default" in meaning or action.nargs == 0 or action.default == argparse.SUPPRESS
    ):
        meaning += f" (default: {action.default})"
    meaning = re.sub(r"[*<_]", r"\\\g<0>", meaning.strip())
    return "| {} | {} |".format(*(cell.replace("|", r"\|") for cell in (f"`{usage}`", meaning)))


def section(title: str, actions: Iterable[argparse.Action], about: str | None = None) -> str:
    table = "\n".join(["| flag | meaning |", "|---|---|", *map(row, actions)])
    return "\n\n".join(filter(None, (f"## `{title}`", about, table)))


def commands(parser: argparse.ArgumentParser) -> Iterator[str]:
    nested = [its for its in parser._actions if isinstance(its, argparse._SubParsersAction)]
    for command in nested[0].choices.values() if nested else ():
        yield from commands(command)
    if not nested:
        actions = (action for action in parser._actions if action.dest != "help")
        yield section(parser.prog, actions, parser.description)


def page() -> str:
    task = beyond(DocumentTranslationConfig(), TranslationConfig())
    sections = [
        section("--task document_translation", task),
        section("--arch ctx_*", beyond(ContextModel, TransformerModel)),
        section(
            "--criterion ctx_cross_entropy|ctx_ranking",
            flags_of(RankingConfig()).values(),
        ),
        section("--optimizer ctx_muon", flags_of(MuonConfig()).values()),
        section("--lr-scheduler ctx_plateau", flags_of(PlateauConfig()).values()),
    ]
    return "\n\n".join([HEAD, *sections, *commands(build_parser())])


if __name__ == "__main__":
    Path(__file__).with_name("flags.md").write_text(f"{page()}\n", encoding="utf-8")
