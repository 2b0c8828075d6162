"""examples/open/compare.py, with the toy corpus and its base in place of the real ones."""

import gzip
import json
import shlex
import sys
from collections import UserString
from importlib import import_module

import pytest
from fairseq import options
from harness import ROOT, ctx, fairseq, run, write

from fairseq_ctx.cli.main import build_parser
from fairseq_ctx.corpus.formats.table import read_table


@pytest.fixture
def data(toy, tmp_path):
    """The toy corpus in the layout of DATA, with some TED, and an "it" without an antecedent."""
    data = tmp_path / "data"
    for folder in ("open/ende", "ende-small"):
        (data / folder).mkdir(parents=True)
    table = (toy / "train.tsv").read_text().replace("\ttoy\t", "\tted\t", 10)
    table = table.replace("\ttoy\t", "\tsubtitles\t")
    table += 2 * "lone\tIt is too old.\tEr ist zu alt.\tsubtitles\t\t\n"
    write(data / "open/ende/train.tsv.gz", gzip.compress(table.encode()))
    items = (toy / "pronouns.jsonl").read_bytes()
    write(data / "open/ende/contrapro.jsonl.gz", gzip.compress(items))
    write(data / "open/ende/pronouns.valid.jsonl", items)
    for name in ("valid.tsv", "test.tsv"):
        held_out = (toy / name).read_text().replace("\ttoy\t", "\tted\t", 10)
        write(data / "ende-small" / name, held_out.replace("\ttoy\t", "\tsubtitles\t"))
    return data


@pytest.fixture
def script(data, tmp_path, monkeypatch):
    """Runs a script with its commands in this process, and gives the commands that it ran."""
    monkeypatch.syspath_prepend(ROOT / "examples/open")
    steps = import_module("recorded_steps")
    commands = []

    def execute(command):
        commands.append(command)
        program, *arguments = command[0], *map(UserString, command[1:])
        if program == "fairseq-train":
            return steps.Record(command, fairseq(program, [*arguments, "--cpu"]))
        result = ctx(*arguments)
        assert result.status == 0, result.err
        return steps.Record(command, result.out)

    def with_flags(name, *flags):
        words = data, tmp_path / "out", "--results", tmp_path / "results", *flags
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        commands.clear()
        import_module(name).main()
        return commands

    monkeypatch.setattr(steps, "_execute", execute)
    return with_flags


@pytest.fixture
def compare(script, base):
    return lambda flags: script("compare", "--base", base, *flags.split())


def result_of(name, folder):
    return json.loads((folder / f"results/{name}.json").read_text())


def test_every_command_of_the_small_size_parses(tmp_path):
    recipe = ROOT / "examples/comparison/run.sh"
    result = run("bash", recipe, "small --dry-run --out", tmp_path / "a b")
    assert result.status == 0, result.err
    commands = list(map(shlex.split, result.out.splitlines()))
    trainings = [words[1:] for words in commands if words[0] == "fairseq-train"]
    assert len(trainings) == 10 * 3 + 4  # Each method has two tries. Four take another's rate.
    for arguments in trainings[2:30:3] + trainings[30:]:
        options.parse_args_and_arch(options.get_training_parser(), arguments)
    for _, *arguments in (words for words in commands if words[0] == "fairseq-ctx"):
        build_parser(arguments[:1]).parse_args(arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_system_is_tried_trained_and_measured_once(compare, tmp_path):
    compare("--updates 4 --systems ctx_docstar-distance.anchored")
    sample = read_table(tmp_path / "out/inputs/train.tsv")
    assert {document.sentences[0].domain for document in sample} == {"subtitles"}
    result = result_of("ctx_docstar-distance.anchored", tmp_path)
    tries = result["training"]["tries"]
    assert len(set(tries.values())) == 2
    assert result["training"]["rate"] == float(min(tries, key=tries.get))
    assert [result[test]["total"] for test in ("contrapro", "passages-nearest")] == [15, 60]
    assert 0 < result["added_parameters"] < result["parameters"]

    (tmp_path / "results/ctx_docstar-distance.anchored.json").unlink()
    assert compare("--updates 4 --systems ctx_docstar-distance.anchored ctx_sentence") == [
        json.loads((tmp_path / "out/ctx_sentence/evaluation.step").read_text())["command"]
    ]
    assert result_of("ctx_docstar-distance.anchored", tmp_path) == result
    with pytest.raises(SystemExit, match="other settings"):
        compare("--updates 5 --no-tries --systems ctx_cache")


@pytest.mark.slow
def test_a_stored_baseline_of_another_run_is_pointed_out(compare, tmp_path, capsys):
    compare("--updates 2 --no-tries --systems ctx_sentence base")
    assert "is tested against" not in capsys.readouterr().err
    stored = result_of("ctx_sentence", tmp_path)
    stored["contrapro"]["accuracy"] = 0.999
    write(tmp_path / "results/ctx_sentence.json", json.dumps(stored))
    (tmp_path / "results/base.json").unlink()
    compare("--updates 2 --no-tries --systems base")
    assert "ctx_sentence.json is of a run with 99.9%" in capsys.readouterr().err


@pytest.mark.slow
def test_the_signals_take_the_rate_of_their_method_and_are_tested_against_it(compare, tmp_path):
    commands = compare(
        "--updates 2 --no-tries --systems 2-to-2.augmented ctx_gated.curriculum ctx_gated.oracle"
    )
    (augmented,) = (words for words in commands if "context=0" in words)
    assert str(tmp_path / "out/2-to-2/checkpoint_last.pt") in augmented
    assert result_of("2-to-2.augmented", tmp_path)["training"]["rate"] == 0.0003
    assert result_of("ctx_gated.curriculum", tmp_path)["training"]["rate"] == 0.003
    baselines = {
        words[words.index("--baseline") + 1] for words in commands if "--baseline" in words
    }
    assert baselines == {
        str(tmp_path / f"out/{system}/{test}.scores")
        for system in ("2-to-2", "ctx_gated", "ctx_sentence")  # The last is the oracle's.
        for test in ("contrapro", "passages")
    }


@pytest.mark.slow
def test_whole_documents_train_for_longer_and_face_their_own_baseline(compare, tmp_path):
    commands = compare("--updates 2 --no-tries --systems ctx_pool.documents")
    trainings = [words for words in commands if words[0] == "fairseq-train"]
    assert [words[1] for words in trainings] == [str(tmp_path / "out/documents-bin")] * 2
    result = result_of("ctx_pool.documents", tmp_path)
    assert (result["baseline"], result["training"]["updates"]) == ("ctx_sentence.documents", 8)
    documents = read_table(tmp_path / "out/inputs/documents.tsv")
    assert {document.sentences[0].domain for document in documents} == {"subtitles"}


@pytest.mark.slow
def test_every_recurrent_row_goes_on_from_one_model(script, tmp_path, monkeypatch):
    recurrent = import_module("recurrent")
    monkeypatch.setattr(recurrent, "PIECES", 150)
    monkeypatch.setattr(recurrent, "SIZES", recurrent.SIZES.replace("256", "16"))
    commands = script("recurrent", "--updates", 4)
    first, *others = (words for words in commands if words[0] == "fairseq-train")
    assert "--init-from" not in first and len(others) == 5
    assert all(str(tmp_path / "out/from-scratch/checkpoint_last.pt") in words for words in others)
    assert result_of("ctx_rnn.oracle", tmp_path)["added_parameters"] > 0
    assert script("recurrent", "--updates", 4) == []


def test_excerpts_end_in_a_pronoun_and_share_no_sentence(data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/open")
    module = import_module("compared_data")
    monkeypatch.setattr(module, "IN_WHOLE_DOCUMENTS", {})
    excerpts = module.sample(data / "open/ende/train.tsv.gz")
    lines = [sentence.line for excerpt in excerpts for sentence in excerpt.sentences]
    assert len(lines) == len(set(lines))
    assert {len(excerpt.sentences) for excerpt in excerpts} <= {2, 3, 4}
    assert {excerpt.sentences[0].domain for excerpt in excerpts} == {"subtitles"}
    pronouns = [module._pronoun(excerpt.sentences[-1]) for excerpt in excerpts]
    assert None not in pronouns and 0 < pronouns.count("es") <= len(pronouns) / 3


def test_the_four_best_methods_are_anchored_in_their_better_form(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/open")
    best = ["ctx_sentence", "2-to-2", "ctx_docstar-distance", "ctx_pool", "ctx_gated"]
    for rank, name in enumerate([*best[:3], "ctx_docstar", *best[3:], "2-to-1"]):
        write(tmp_path / f"{name}.json", json.dumps({"passages": {"accuracy": 0.9 - rank / 10}}))
    anchored = import_module("compare").best_anchored(tmp_path)
    assert anchored == [f"{name}.anchored" for name in best]  # The baseline is their control.
