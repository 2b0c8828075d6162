import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from harness import accuracy, ctx, generate, run, write
from in_process import commands_in_process

import fairseq_ctx
from fairseq_ctx.corpus.formats.table import read_table
from fairseq_ctx.recipes import commands, report_sample, time_plan


def finetune(base, train, out, *flags, languages="-s en -t de"):
    """The result, with the words of each command that `ran`."""
    with commands_in_process() as ran:
        result = ctx("finetune", base, languages, "--cpu --train", train, "--out", out, *flags)
    result.ran = ran
    return result


def printed(result):
    lines = [line for line in result.out.splitlines() if re.match(r"\S*fairseq-", line)]
    return [[Path(program).name, *words] for program, *words in map(shlex.split, lines)]


def steps_of(commands):
    """Each command's name, or for a training its architecture."""
    return [
        words[words.index("--arch") + 1] if words[0] == "fairseq-train" else words[1]
        for words in commands
    ]


def trainings(commands):
    return [" ".join(words) for words in commands if words[0] == "fairseq-train"]


def first_lines(table, count, path):
    return write(path, "".join(table.read_text().splitlines(keepends=True)[:count]))


@pytest.fixture(scope="module")
def train(toy, tmp_path_factory):
    return first_lines(toy / "train.tsv", 161, tmp_path_factory.mktemp("small") / "train.tsv")


@pytest.fixture(scope="module")
def finished(base, train, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished") / "my run"
    result = finetune(base, train, out, "--updates 3")
    assert result.status == 0, result.err
    return SimpleNamespace(out=out, result=result)


@pytest.fixture
def out(finished, tmp_path):
    """A copy of the finished run."""
    return shutil.copytree(finished.out, tmp_path / "out")


def test_it_prints_each_command_and_ends_with_the_verdict(finished):
    result = finished.result
    assert steps_of(result.ran) == ["split", "prepare", "ctx_concat", "ctx_sentence", "report"]
    assert printed(result) == result.ran
    assert "Training ranks the built-in contrasts for en to de" in result.out
    verdict = json.loads((finished.out / "verdict.json").read_text())
    assert result.out.splitlines()[-1] == verdict["sentence"]
    assert "control" in (finished.out / "report.html").read_text()


def test_the_control_differs_only_in_its_context(finished):
    context, control = trainings(finished.result.ran)
    assert "--criterion ctx_anchored" in control and "--max-update 3 " in control
    of_context = r" --(arch|\w+-context|context-offset|train-context-\w+|save-dir)\b.*?(?= --)"
    assert re.sub(of_context, "", context) == re.sub(of_context, "", control)
    assert fairseq_ctx.load(finished.out / "control").window == (0, 0)


def test_whole_documents_are_held_out(finished, train):
    splits = [
        {document.id: document.sources for document in read_table(path)}
        for path in (finished.out / "documents").iterdir()
    ]
    assert len(splits) == 3 and all(splits)
    assert sum(map(len, splits)) == len(list(read_table(train)))
    assert splits[0] | splits[1] | splits[2] == {d.id: d.sources for d in read_table(train)}


def test_the_folder_is_a_model(finished, toy, data_bin):
    checkpoint = finished.out / "context/checkpoint_last.pt"
    assert fairseq_ctx.load(finished.out).window == (3, 3)
    items = toy / "pronouns.jsonl"
    assert accuracy(items, finished.out) == accuracy(items, checkpoint)
    assert generate(data_bin, finished.out, "--beam 1") == generate(
        data_bin, checkpoint, "--beam 1"
    )
    assert ctx("translate", finished.out, toy / "test.tsv", "-o", checkpoint).refused("an input")


def test_drafts_are_the_base_s_translations_of_context(finished, base):
    documents = list(read_table(finished.out / "documents/train.tsv"))
    sentences = [(d, place) for d in documents for place in range(len(d.sentences))]
    drafts = (finished.out / "drafts.txt").read_text().splitlines()
    drafted = [
        (d, place, draft) for (d, place), draft in zip(sentences, drafts, strict=True) if draft
    ]
    assert len(drafted) == 24  # A quarter of the sentences that three updates see.
    assert all(place < len(document.sentences) - 1 for document, place, _ in drafted)
    sources = write(
        finished.out.with_name("sources"), "\n".join(d.sources[p] for d, p, _ in drafted)
    )
    translations = ctx("translate --raw", base, sources, "--beam 1").out.splitlines()
    assert translations == [draft for _, _, draft in drafted]
    assert (
        f"24 of {len(drafts)} lines have a draft"
        in (finished.out / "context/train.log").read_text()
    )


def test_a_dry_run_prints_the_same_commands_and_writes_nothing(finished, base, train, tmp_path):
    result = finetune(base, train, tmp_path / "my run", "--updates 3 --dry-run")
    assert not result.ran and not list(tmp_path.iterdir())
    lines = str(printed(result)).replace(str(tmp_path), str(finished.out.parent))
    assert lines == str(finished.result.ran)


@pytest.mark.parametrize(
    ("flags", "steps", "criteria"),
    [
        ("--no-control", "ctx_concat", ["anchored"]),
        ("--recipe plain", "ctx_concat ctx_sentence", ["cross_entropy"] * 2),
        ("--adapt", "annotate ctx_concat ctx_sentence", ["ranking", "cross_entropy"]),
        ("--find-contrasts", "find-contrasts ctx_concat ctx_sentence", ["anchored"] * 2),
        ("--arch ctx_sentence --adapt", "ctx_sentence", ["cross_entropy"]),
        ("--arch ctx_gated", "ctx_gated ctx_sentence", ["anchored"] * 2),
    ],
)
def test_flags_choose_the_steps(flags, steps, criteria, base, toy, train, tmp_path):
    given = "--valid", toy / "valid.tsv", "--test", toy / "test.tsv"
    result = finetune(base, train, tmp_path, *given, flags, "--dry-run")
    assert steps_of(printed(result)) == ["prepare", *steps.split(), "report"]
    assert re.findall(r"--criterion ctx_(\w+)", result.out) == criteria
    assert result.out.count("--contrasts ") == 2 * (flags == "--find-contrasts")
    assert len(set(re.findall(r"--(?:dropout|lr|batch-size) \S+", result.out))) == 3
    assert ("--control control" in result.out) == (len(criteria) == 2)


@pytest.mark.parametrize(("flags", "count"), [("", 0), ("--learn-repeats", 2)])
def test_repeats_are_learned_only_on_request(flags, count, base, train, tmp_path):
    assert finetune(base, train, tmp_path, flags, "--dry-run").out.count("--learn-repeats") == count


@pytest.mark.parametrize(("flags", "validates"), [("", False), ("--recipe plain", True)])
def test_a_training_validates_only_if_that_chooses_its_checkpoint(
    flags, validates, base, train, tmp_path
):
    result = finetune(base, train, tmp_path, flags, "--dry-run")
    context, control = trainings(printed(result))
    assert ("--disable-validation" not in context) == validates
    assert ("--disable-validation" not in control) == validates
    assert ("checkpoint_best.pt" in result.out) == validates


def test_a_pair_without_built_in_contrasts_lets_the_base_find_them(base, train, tmp_path):
    polish = shutil.copytree(base, tmp_path / "base")
    (polish / "dict.de.txt").rename(polish / "dict.pl.txt")
    state = torch.load(polish / "model.pt")
    state["cfg"]["task"]["target_lang"] = "pl"
    torch.save(state, polish / "model.pt")
    result = finetune(polish, train, tmp_path / "out", "--dry-run", languages="-s en -t pl")
    assert "find-contrasts" in steps_of(printed(result)), result.err
    result = finetune(polish, train, tmp_path / "out", "--dry-run --adapt", languages="-s en -t pl")
    assert "annotate has no rules for en to pl" in result.out


def test_nothing_is_done_twice_though_files_have_moved(finished, out, base, train, tmp_path):
    result = finetune(base, shutil.copy(train, tmp_path / "renamed.tsv"), out, "--updates 3")
    assert not result.ran
    assert result.out.splitlines()[-1] == finished.result.out.splitlines()[-1]


def test_a_changed_file_is_noticed_by_its_content(out, base, train, tmp_path):
    changed = write(tmp_path / "train.tsv", train.read_text().replace("alt.", "neu."))
    before = (out / "data-bin/train.en-de.de.bin").read_bytes()
    result = finetune(base, changed, out, "--updates 3 --no-control")
    assert steps_of(result.ran) == ["split", "prepare", "ctx_concat", "report"]
    assert (out / "data-bin/train.en-de.de.bin").read_bytes() != before
    assert "Loaded checkpoint" not in (out / "context/train.log").read_text()


def test_a_new_test_needs_only_a_new_report(out, base, toy, train):
    result = finetune(base, train, out, "--updates 3 --set", toy / "pronouns.jsonl")
    assert steps_of(result.ran) == ["report"]


def test_a_failed_run_leaves_no_stale_model_or_verdict(out, base, toy, train, monkeypatch):
    def fail(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(commands, "train", fail)
    assert finetune(base, train, out, "--updates 4").status == 130
    assert not (out / "verdict.json").exists() and not (out / "report.html").exists()
    assert ctx("translate", out, toy / "test.tsv").refused("holds no finished model")


def test_a_user_s_files_are_never_replaced(out, base, train, tmp_path):
    assert finetune(base, out / "documents/train.tsv", out).refused("is an input")
    assert finetune(out, train, out).refused("is an input")
    write(out / "report.html", "with my notes")
    assert finetune(base, train, out).refused("report.html has changed")
    write(tmp_path / "verdict.json", "mine")
    assert finetune(base, train, tmp_path).refused("verdict.json was not written by finetune")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--test missing.tsv", "missing.tsv"),
        ("--set missing.jsonl", "missing.jsonl"),
        ("--contrasts missing.json", "missing.json"),
        ("--arch ctx_rnn", "not one of ctx_"),
        ("--recipe plain --find-contrasts", "takes no contrasts"),
        ("--run-length 5", "there are none"),
    ],
)
def test_mistakes_are_refused_before_any_work(flags, message, base, train, tmp_path):
    assert finetune(base, train, tmp_path / "out", flags).refused(message)
    assert not (tmp_path / "out").exists()


def test_a_failed_annotate_is_reported_as_that(base, train, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    result = finetune(base, train, tmp_path, "--updates 1 --adapt --no-control")
    assert result.status == 0 and "needs the module spacy" in result.err
    assert "annotate failed, so training learns the references by cross-entropy" in result.out
    assert "ctx_cross_entropy" in trainings(result.ran)[0] and "Too few" not in result.out


def test_too_few_choices_in_a_table_with_other_columns(base, train, tmp_path):
    rows = train.read_text().splitlines(keepends=True)[1:41]
    table = write(tmp_path / "own.tsv", "doc\tmine\tyours\ta\tb\tc\n" + "".join(rows))
    flags = "--updates 1 --no-control --column source=mine --column target=yours"
    result = finetune(base, table, tmp_path / "out", flags)
    assert steps_of(result.ran) == ["convert", "split", "prepare", "ctx_concat", "report"]
    assert re.search(r"Too few sentences \(1\d, where 50 are needed\) hold a choice", result.out)
    assert "ctx_cross_entropy" in trainings(result.ran)[0]


def test_without_contrasts_it_says_so_and_learns_the_references(base, train, tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "time_training", lambda *_: (60.0, 1.0))
    table = first_lines(train, 41, tmp_path / "short.tsv")
    result = finetune(base, table, tmp_path / "out", "--minutes 1 --find-contrasts --no-control")
    assert steps_of(result.ran) == ["split", "prepare", "find-contrasts", "ctx_concat", "report"]
    assert 2000 <= int(result.ran[2][result.ran[2].index("--sentences") + 1]) <= 10_000
    assert "The base found no words that context decides, so training learns" in result.out
    assert "--contrasts" not in result.out and "ctx_cross_entropy" in result.out


def test_minutes_decide_the_updates_and_cut_the_report(base, toy, train, tmp_path, monkeypatch):
    """The speeds are given. Two trainings take 10 s to start and 2 s for an update."""
    monkeypatch.setattr(commands, "time_training", lambda *_: (5.0, 1.0))
    monkeypatch.setattr(report_sample.Tests, "seconds_per_pass", lambda *_: 100.0)
    tests = "--test", toy / "train.tsv", "--set", toy / "pronouns.jsonl"
    result = finetune(base, train, tmp_path, "--minutes 1.5", *tests)
    context, control = map(int, re.findall(r"--max-update (\d+)", result.out))
    assert context == control and 10 <= context <= (0.7 * 90 - 20) / 2
    sample = list(read_table(tmp_path / "test-sample.tsv"))
    assert 30 <= sum(len(document.sentences) for document in sample) < 400
    assert {str(tmp_path / "test-sample.tsv"), str(tmp_path / "set-sample.jsonl")} < {
        *result.ran[-1]
    }
    assert not finetune(base, train, tmp_path, "--minutes 1.5", *tests).ran


@pytest.mark.parametrize("valid_batches", [0.3, 10, 100])
def test_planned_updates_fill_their_time(valid_batches):
    speed = time_plan.TrainingSpeed(start=20, update=1.5)
    updates = time_plan.updates_within(3600, speed, valid_batches)
    validations = updates // time_plan.updates_between_saves(updates, valid_batches) + 1
    seconds = 20 + 1.5 * (updates + validations * 0.4 * valid_batches)
    assert 3500 < seconds <= 3600


@pytest.mark.slow
def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(base, train, tmp_path):
    program = Path(sys.executable).with_name("fairseq-ctx")
    flags = ["-s", "en", "-t", "de", "--cpu", "--updates", "100", "--no-control"]
    command = [program, "finetune", base, *flags, "--train", train, "--out"]
    checkpoint = tmp_path / "killed/context/checkpoint_last.pt"
    with subprocess.Popen([*command, tmp_path / "killed"], stdout=subprocess.DEVNULL) as process:
        while not checkpoint.exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    resumed = run(*command, tmp_path / "killed")
    assert steps_of(printed(resumed)) == ["ctx_concat", "report"], resumed.err
    assert "Loaded checkpoint" in (tmp_path / "killed/context/train.log").read_text()
    assert finetune(base, train, tmp_path / "whole", "--updates 100 --no-control").status == 0
    whole = torch.load(tmp_path / "whole/context/checkpoint_last.pt")["model"]
    torch.testing.assert_close(torch.load(checkpoint)["model"], whole, atol=1e-3, rtol=0)


@pytest.mark.slow
def test_a_user_s_contrasts_are_ranked_and_context_helps_on_the_toy(base, toy, tmp_path):
    entry = {"source": "it", "targets": ["er", "sie", "es"]}
    contrasts = write(tmp_path / "mine.json", json.dumps({"version": 1, "contrasts": [entry]}))
    flags = "--updates 500 --no-control --contrasts", contrasts, "--set", toy / "pronouns.jsonl"
    result = finetune(base, toy / "train.tsv", tmp_path / "out", *flags)
    assert f"--contrasts {contrasts}" in trainings(result.ran)[0]
    assert json.loads((tmp_path / "out/verdict.json").read_text())["context_helped"]


@pytest.mark.slow
def test_it_times_real_trainings(base, train, tmp_path):
    flags = "-s en -t de --cpu --minutes 0.01 --train"
    result = run("fairseq-ctx finetune", base, flags, train, "--out", tmp_path)
    assert result.status == 0 and "minutes are too few" in result.err
    assert result.out.count("--max-update 10 ") == 2
