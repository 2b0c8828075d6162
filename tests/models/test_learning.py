"""Each architecture learns what only its kind of context tells, from the default warm start."""

import functools
import re

import pytest
from harness import (
    PRE_NORM,
    SIZES,
    STOCK,
    WITH_CONTEXT,
    accuracy,
    ctx,
    riddle_of,
    train,
    train_until_solved,
    write,
)
from riddles import RIDDLES, write_riddle

import fairseq_ctx
from fairseq_ctx.corpus.document import Document, Sentence
from fairseq_ctx.corpus.formats.table import read_table, write_table


@pytest.fixture(scope="module")
def riddles(tmp_path_factory):
    """A folder with each riddle's files and data-bin, and `base.pt`, a stock model of them all."""
    folder = tmp_path_factory.mktemp("riddles")
    for name in RIDDLES:
        write_riddle(name, folder)
    tables, each_once = [folder / f"{name}.tsv" for name in RIDDLES], folder / "each.tsv"
    pairs = {(s.source, s.target) for t in tables for d in read_table(t) for s in d.sentences}
    write_table(each_once, [Document("all", tuple(Sentence(*pair) for pair in sorted(pairs)))])
    ctx("prepare -s en -t de --train", each_once, "--valid", each_once, "--out", folder / "all")
    for name, table in zip(RIDDLES, tables, strict=True):
        splits = "--train", table, "--valid", folder / f"{name}.valid.tsv"
        ctx("prepare -s en -t de", *splits, "--vocab-from", folder / "all", "--out", folder / name)
    flags = f"{SIZES} {PRE_NORM} --dropout 0 --max-update 80 --label-smoothing 0.1 --max-tokens 999"
    flags += " --required-batch-size-multiple 1 --disable-validation --save-interval 999"
    train(folder / "all", folder / "stock", flags, kind=STOCK).rename(folder / "base.pt")
    return folder


@pytest.fixture(scope="module")
def solver(riddles, tmp_path_factory):
    @functools.cache
    def checkpoint(riddle, flags):
        common = "--dropout 0 --label-smoothing 0.1 --save-interval 1000 --validate-interval 1000"
        common += " --domain-weights question=5" * (not re.search("cache|docstar", flags))
        folder, start = tmp_path_factory.mktemp(riddle), ("--init-from", riddles / "base.pt")
        arguments = riddles / riddle, folder, common, flags, *start
        if "--max-update" in flags:
            return train(*arguments)
        return train_until_solved(riddles / f"{riddle}.jsonl", 150, *arguments)

    return checkpoint


@pytest.mark.parametrize("arch", WITH_CONTEXT)
def test_learns_what_only_its_context_tells(arch, toy, trained, riddles, solver):
    riddle = riddle_of(arch)
    if riddle == "pronouns":
        items, model, chance = toy / "pronouns.jsonl", trained(arch), 1 / 3
    else:
        items, model, chance = riddles / f"{riddle}.jsonl", solver(riddle, f"--arch {arch}"), 1 / 2
    assert accuracy(items, model) >= 0.95
    assert accuracy(items, model, "none") == pytest.approx(chance)
    assert accuracy(items, model, "shuffled") < chance + 0.22


def test_sentence_model_stays_at_chance(toy, trained, riddles, solver):
    assert accuracy(toy / "pronouns.jsonl", trained("ctx_sentence")) == pytest.approx(1 / 3)
    for riddle in RIDDLES:
        model = solver(riddle, "--arch ctx_sentence --max-update 20")
        assert accuracy(riddles / f"{riddle}.jsonl", model) == 1 / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("riddle", "flags"),
    [
        ("topic", "--arch ctx_domemb --context-pooling max"),
        ("topic", "--arch ctx_pool --context-pooling max"),
        ("topic", "--arch ctx_joint"),
        ("choice", "--arch ctx_cache --cache-unit word"),
        ("choice", "--arch ctx_cache --cache-fusion joint"),
        ("topic", "--arch ctx_docstar --summary-heads 8"),
        ("speaker", "--arch ctx_sentence --speaker-tags"),
        ("speaker", "--arch ctx_docstar --speaker-tags --lr 0.02"),
    ],
)
def test_variants_learn_too(riddle, flags, riddles, solver):
    assert accuracy(riddles / f"{riddle}.jsonl", solver(riddle, flags)) >= 0.95


def test_doc_star_learns_from_a_sentence_beyond_any_batch(riddles, solver):
    """A batch has five sentences, and the clue lies at least five before the question.

    At the usual rate, batches this small are so noisy that training can stay on its plateau.
    """
    model = solver("topic", "--arch ctx_docstar --batch-size 5 --update-freq 4 --lr 0.002")
    assert accuracy(riddles / "topic.jsonl", model) >= 0.95


@pytest.mark.parametrize("arch", ["ctx_domemb", "ctx_cache", "ctx_docstar"])
def test_decoding_carries_the_far_clue(arch, riddles, solver):
    documents = list(read_table(riddles / f"{riddle_of(arch)}.valid.tsv"))
    translator = fairseq_ctx.load(solver(riddle_of(arch), f"--arch {arch}"))
    translations = translator.translate_documents([document.sources for document in documents])
    assert [lines[-1] for lines in translations] == [d.sentences[-1].target for d in documents]


def test_speakers_reach_the_model_from_every_entry_point(solver, tmp_path, caplog):
    model = solver("speaker", "--arch ctx_sentence --speaker-tags")
    question, expected = "Are you coming, Ben?", ["Kommen Sie, Ben?", "Kommst du, Ben?"]
    translator, names = fairseq_ctx.load(model), ["agent", "friend"]
    assert translator.translate([question] * 2, speakers=names) == expected
    chat = translator.conversation()
    assert [chat.translate(question, speaker=name) for name in names] == expected
    rows = "".join(f"1\t{name}\t{question}\n" for name in names)
    table = write(tmp_path / "chat.tsv", f"doc\tspeaker\tsource\n{rows}")
    assert ctx("translate", model, table).out.splitlines() == expected
    assert "no tag" not in caplog.text

    untagged = translator.translate([question])
    assert translator.translate([question], speakers=["robot"]) == untagged
    assert "no tag for the speaker 'robot'" in caplog.text
