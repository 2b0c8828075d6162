"""Writes docs/flags.md, from the parsers of the commands."""

import argparse
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.models.transformer import TransformerModel
from fairseq.tasks.translation import TranslationConfig

from fairseq_ctx.cli.main import build_parser
from fairseq_ctx.criterions.anchored import AnchoredConfig
from fairseq_ctx.criterions.ranking import RankingConfig
from fairseq_ctx.models.base import ContextModel
from fairseq_ctx.optim.muon import MuonConfig
from fairseq_ctx.optim.plateau import PlateauConfig
from fairseq_ctx.tasks.config import DocumentTranslationConfig

HEAD = """# Every flag

`python docs/list_flags.py` writes this page from the code. fairseq's own flags are
left out."""


def flags_of(source: object) -> dict[str, argparse.Action]:
    """The flags of a fairseq configuration or model class, by their destination."""
    parser = argparse.ArgumentParser(add_help=False)
    if hasattr(source, "add_args"):
        source.add_args(parser)
    else:
        gen_parser_from_dataclass(parser, source)
    return {action.dest: action for action in parser._actions if action.help != argparse.SUPPRESS}


def added_flags(plugin: object, stock: object) -> list[argparse.Action]:
    """The flags that a class of this plugin has, and its counterpart in fairseq has not."""
    stock_flags = flags_of(stock)
    return [action for name, action in flags_of(plugin).items() if name not in stock_flags]


def usage_of(action: argparse.Action) -> str:
    flags = ", ".join(action.option_strings)
    if action.nargs == 0:
        return flags
    if action.choices:
        value = "|".join(map(str, action.choices))
    elif isinstance(action.metavar, tuple):
        value = " ".join(action.metavar)
    else:
        value = action.metavar or action.dest.upper()
    if action.nargs in ("+", "*"):
        value += "..."
    return f"{flags} {value}".strip()


def meaning_of(action: argparse.Action) -> str:
    """The flag's help and its default, escaped for Markdown."""
    meaning = (action.help or "") % {"default": action.default}
    has_default = isinstance(action.default, str | float | int)
    takes_value = action.nargs != 0
    is_hidden = action.default == argparse.SUPPRESS
    if has_default and takes_value and not is_hidden and "default" not in meaning:
        meaning += f" (default: {action.default})"
    return re.sub(r"[*<_]", r"\\\g<0>", meaning.strip())


def row(action: argparse.Action) -> str:
    usage = usage_of(action).replace("|", r"\|")
    meaning = meaning_of(action).replace("|", r"\|")
    return f"| `{usage}` | {meaning} |"


def section(title: str, actions: Iterable[argparse.Action], about: str | None = None) -> str:
    table = "\n".join(["| flag | meaning |", "|---|---|", *map(row, actions)])
    paragraphs = [f"## `{title}`", about, table]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def command_sections(parser: argparse.ArgumentParser) -> Iterator[str]:
    """A section for each command under `parser` that has no subcommands of its own."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from command_sections(command)
            return
    flags = [action for action in parser._actions if action.dest != "help"]
    yield section(parser.prog, flags, parser.description)


def page() -> str:
    task = added_flags(DocumentTranslationConfig(), TranslationConfig())
    sections = [
        section("--task document_translation", task),
        section("--arch ctx_*", added_flags(ContextModel, TransformerModel)),
        section(
            "--criterion ctx_cross_entropy|ctx_ranking",
            flags_of(RankingConfig()).values(),
        ),
        section("--criterion ctx_anchored", flags_of(AnchoredConfig()).values()),
        section("--optimizer ctx_muon", flags_of(MuonConfig()).values()),
        section("--lr-scheduler ctx_plateau", flags_of(PlateauConfig()).values()),
    ]
    return "\n\n".join([HEAD, *sections, *command_sections(build_parser())])


if __name__ == "__main__":
    Path(__file__).with_name("flags.md").write_text(f"{page()}\n", encoding="utf-8")
