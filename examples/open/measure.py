"""Measures an English-German or English-French model, and prints its result file.

DATA holds the folders open, ende-small, chat and challenge.
"""

import argparse
import json
import random
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_ctx.challenge.items import write_items
from fairseq_ctx.challenge.sets import read_set
from fairseq_ctx.challenge.sets.ctxpro import inputs_of
from fairseq_ctx.cli.options.common import add_languages
from fairseq_ctx.cli.options.model_options import add_running_options, load_model
from fairseq_ctx.corpus.document import Document, Sentence
from fairseq_ctx.corpus.formats.table import read_table, write_table
from fairseq_ctx.files import write_lines
from fairseq_ctx.pipeline.pipeline import Pipeline
from fairseq_ctx.pipeline.pipeline_options import PipelineOptions

BEAM = 4
WINDOW = 3  # The earlier sentences that an adapter reads.
ITEMS_OF_A_STEP = 600  # Of ContraCAT's templates, which have 1,500 to 23,000 for each step.
CALLS_AT_ONCE = 32  # Their sentences share batches.


def ctx(*arguments: object) -> str:
    command = ["fairseq-ctx", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass(frozen=True)
class System:
    """A model, with the flags that every command gets for it."""

    model: str
    languages: list[str]
    options: list[str]

    @property
    def flags(self) -> list[str]:
        return [*self.languages, *self.options]

    def contrastive(self, items: Path, context: str = "true") -> Any:
        command = ["contrastive", items, "--context", context]
        return json.loads(ctx(*command, "--model", self.model, *self.flags, "--json"))

    def generative(self, items: Path, context: str) -> Any:
        command = ["generative", items, "--target-context-from", context, "--beam", BEAM]
        return json.loads(ctx(*command, "--model", self.model, *self.flags, "--json"))

    def ctxpro(self, items: Path) -> Any:
        """Each item keeps only the context that fits a window, as all of it must be translated."""
        lines = inputs_of(items).read_text(encoding="utf-8").splitlines()
        shortened = ["<eos>".join(line.split("<eos>")[-WINDOW - 1 :]) for line in lines]
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(items.parent, Path(scratch, "evalsets")), items.name)
            inputs_of(copy).parent.mkdir()
            write_lines(inputs_of(copy), shortened)
            return self.generative(copy, "predicted")

    def templates(self, templates: Path) -> Any:
        """ContraCAT's steps, on a sample of the items that have a right answer."""
        by_step = defaultdict(list)
        for item in read_set(templates).items:
            if item.correct is not None:
                by_step[item.labels["step"]].append(item)
        drawn = [random.Random(1).sample(items, ITEMS_OF_A_STEP) for items in by_step.values()]
        with tempfile.TemporaryDirectory() as scratch:
            sample = Path(scratch, "templates")
            write_items(sample, list(chain.from_iterable(drawn)))
            return self.contrastive(sample)

    def attacks(self, items: Path) -> Any:
        """Our phrases and possessives."""
        with tempfile.TemporaryDirectory() as scratch:
            attacked = Path(scratch, "attacked")
            ctx("attack", items, "-o", attacked, "--attack", "phrase", "possessive")
            return self.contrastive(attacked)

    def translations(
        self, table: Path, *flags: object, metrics: str = "bleu,chrf,consistency"
    ) -> Any:
        lines = self._translated(table, *flags)
        scores = self._scores(table, lines, "--metrics", metrics)
        return scores | {"empty": sum(not line.strip() for line in lines)}

    def references(self, table: Path) -> Any:
        """The consistency of the references themselves."""
        lines = [one.target or "" for document in read_table(table) for one in document.sentences]
        return self._scores(table, lines, "--metrics", "consistency") | {"name": "references"}

    def formality(self, files: list[Path]) -> Any:
        """Each form's matched accuracy and BLEU, with the flag for it and without."""
        with tempfile.TemporaryDirectory() as scratch:
            test = Path(scratch, "test.jsonl")
            records = [record for file in files for record in _records(file)]
            write_lines(test, map(json.dumps, records))
            unasked = self._translated(test, "--run-length", 1)
            results = {}
            for form in ("formal", "informal"):
                asked = self._translated(test, "--run-length", 1, "--formality", form)
                results[form] = {
                    name: self._scores(test, lines, "--metrics", "bleu", "--formality", form)
                    for name, lines in (("with", asked), ("without", unasked))
                }
        return results

    def terms(self, test: Path) -> Any:
        """Each sentence has its own glossary, so this test calls the library for each."""
        parser = argparse.ArgumentParser()
        add_languages(parser, "")
        add_running_options(parser)
        model = load_model(parser.parse_args(self.flags), Path(self.model))

        def translated(record: Any, *, with_terms: bool) -> str:
            options = PipelineOptions(beam=BEAM, glossary=record["terms"] if with_terms else None)
            document = Document("", (Sentence(record["source"]),))
            return Pipeline(model, options).translate_texts([document], show=False)[0][0]

        results = {}
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            for name in ("with", "without"):
                lines = pool.map(partial(translated, with_terms=name == "with"), _records(test))
                results[name] = self._scores(
                    test, list(lines), "--metrics", "bleu,terms,exact-terms"
                )
        return results

    def chats(self, chats: Path) -> Any:
        """How many speakers mix forms with no flag, and when each sentence may choose its own."""
        metrics = "bleu,mixed-speakers"
        return {
            "with": self.translations(chats, metrics=metrics),
            "without": self.translations(chats, "--formality", "any", metrics=metrics),
        }

    def _translated(self, table: Path, *flags: object) -> list[str]:
        return ctx("translate", self.model, table, "--beam", BEAM, *self.flags, *flags).splitlines()

    def _scores(self, table: Path, lines: list[str], *flags: object) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "output")
            write_lines(output, lines)
            result = ctx("evaluate", table, output, *flags, *self.languages, "--json")
        (scores,) = json.loads(result)["systems"]
        return scores | {"name": self.model}


def _on_items(test: Callable[[Path], Any], items: Path, *, every: int) -> Any:
    """Runs a test on a part of a set."""
    with tempfile.TemporaryDirectory() as scratch:
        part = Path(scratch, "sample")
        write_items(part, read_set(items).items[::every])
        return test(part)


def _on_documents(test: Callable[[Path], Any], table: Path, *, every: int) -> Any:
    """Runs a test on a part of a table."""
    with tempfile.TemporaryDirectory() as scratch:
        part = Path(scratch, table.name)
        write_table(part, list(read_table(table))[::every])
        return test(part)


def _records(path: Path) -> list[Any]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def _formality_files(data: Path, language: str) -> list[Path]:
    return sorted(data.glob(f"open/formality/en{language}.test.*.jsonl"))


def german_tests(system: System, data: Path) -> dict[str, Callable[[], Any]]:
    contrapro = data / "open/ende/contrapro.jsonl.gz"
    passages = data / "open/ende/pronouns.valid.jsonl"
    challenge = data / "challenge"
    auxiliary = challenge / "ctxpro/evalsets/auxiliary.opensubtitles.en-de.dev.json"
    formality = challenge / "ctxpro/evalsets/formality.opensubtitles.en-de.dev.json"
    return {
        "translations": partial(system.translations, data / "ende-small/test.tsv"),
        "translations.consistent": partial(
            system.translations, data / "ende-small/test.tsv", "--consistent"
        ),
        "references": partial(system.references, data / "ende-small/test.tsv"),
        "formality": partial(system.formality, _formality_files(data, "de")),
        "terms": partial(system.terms, data / "open/terms.ende.jsonl"),
        "chats": partial(system.chats, data / "chat/wmt24/valid/en-de.csv"),
        "templates": partial(system.templates, challenge / "contracat/templates"),
        "contrapro": partial(system.contrastive, contrapro),
        "contrapro.shuffled": partial(system.contrastive, contrapro, "shuffled"),
        "contrapro.generative": partial(
            _on_items, partial(system.generative, context="predicted"), contrapro, every=20
        ),
        "passages": partial(system.contrastive, passages),
        "passages.shuffled": partial(system.contrastive, passages, "shuffled"),
        "passages.generative": partial(system.generative, passages, "gold"),
        "attacks": partial(_on_items, system.attacks, challenge / "contrapro", every=10),
        "synonyms": partial(system.contrastive, challenge / "contracat/synonym-attack"),
        "synonyms.unmodified": partial(system.contrastive, challenge / "contrapro"),
        "ctxpro.auxiliary": partial(system.ctxpro, auxiliary),
        "ctxpro.formality": partial(system.ctxpro, formality),
        "mt-geneval": partial(system.generative, challenge / "mt-geneval", "predicted"),
    }


def french_tests(system: System, data: Path) -> dict[str, Callable[[], Any]]:
    pronouns = data / "challenge/enfr-pronouns/OpenSubs.c1.context.src"
    bawden = data / "challenge/bawden"
    return {
        "translations": partial(
            _on_documents, system.translations, data / "open/enfr/valid.tsv", every=4
        ),
        "formality": partial(system.formality, _formality_files(data, "fr")),
        "pronouns": partial(system.contrastive, pronouns),
        "pronouns.shuffled": partial(
            _on_items, partial(system.contrastive, context="shuffled"), pronouns, every=10
        ),
        "anaphora": partial(system.contrastive, bawden / "anaphora.json"),
        "lexical-choice": partial(system.contrastive, bawden / "lexical-choice.json"),
    }


def _add_result(path: Path, test: str, result: Any) -> None:
    results = json.loads(path.read_bytes()) if path.exists() else {}
    write_lines(path, json.dumps(results | {test: result}, indent=1).splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags, such as --window, go to fairseq-ctx."
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("-t", "--target-lang", choices=["de", "fr"], required=True)
    parser.add_argument("--tests", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--jobs", type=int, default=1, help="tests that run side by side")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        help="a result file that gets each test as soon as it ends, and keeps its other tests",
    )
    args, flags = parser.parse_known_args()

    system = System(args.model, ["-s", "en", "-t", args.target_lang], flags)
    tests = (german_tests if args.target_lang == "de" else french_tests)(system, args.data)
    if unknown := set(args.tests or ()) - set(tests):
        parser.error(f"there is no test {min(unknown)}; choose among {', '.join(tests)}")
    with ThreadPoolExecutor(args.jobs) as pool:
        running = {name: pool.submit(tests[name]) for name in args.tests or tests}
        if args.output:
            for name, test in running.items():
                _add_result(args.output, name, test.result())
        else:
            print(json.dumps({name: test.result() for name, test in running.items()}, indent=1))


if __name__ == "__main__":
    main()
