"""What holds for every architecture. Registering one adds it to these tests."""

import json
import math
from argparse import Namespace
from dataclasses import replace

import pytest
import torch
from building import VOCABULARY, examples, random_model, sentence
from harness import ARCHITECTURES, SIZES, WITH_CONTEXT, best, ctx, generate, train, weights, write

import fairseq_ctx
from fairseq_ctx.corpus.table import read_table
from fairseq_ctx.decoding.scoring import token_log_probs
from fairseq_ctx.decoding.search import Search
from fairseq_ctx.models.transformer import is_context_weight

every = pytest.mark.parametrize("arch", ARCHITECTURES)
every_with_context = pytest.mark.parametrize("arch", WITH_CONTEXT)


def accuracy(toy, model, context="true"):
    result = ctx(
        "contrastive", toy / "pronouns.jsonl", "--json --model", model, "--context", context
    )
    return json.loads(result.out)["accuracy"]


@every_with_context
def test_learns_what_only_context_tells(arch, toy, trained):
    assert accuracy(toy, trained(arch)) >= 0.95
    assert accuracy(toy, trained(arch), "none") == pytest.approx(1 / 3)
    assert accuracy(toy, trained(arch), "shuffled") < 0.55


def test_sentence_model_stays_at_chance(toy, trained):
    assert accuracy(toy, trained("ctx_sentence")) == pytest.approx(1 / 3)


@every
def test_generate_and_translate_agree_line_by_line(arch, toy, data_bin, trained):
    found = generate(data_bin, trained(arch), "--batch-size 3")
    references = [s.target for d in read_table(toy / "test.tsv") for s in d.sentences]
    assert list(found) == list(range(len(references)))
    assert ctx("translate", trained(arch), toy / "test.tsv").out.splitlines() == best(found)
    right = sum(map(str.__eq__, best(found), references)) / len(references)
    assert right >= (0.9 if arch in WITH_CONTEXT else 0.5)


@every
def test_context_never_crosses_a_document_boundary(arch, trained):
    translator = fairseq_ctx.load(trained(arch))
    letter = ["It is very old.", "Ben has a bed.", "It is too new."]
    before = [["Anna buys a lamp."], ["Anna buys a table."], ["Anna buys a book."]]
    together = translator.translate_documents([d for other in before for d in (other, letter)])
    assert together[1::2] == [translator.translate(letter)] * 3


@every
def test_resuming_gives_the_weights_of_one_run(arch, toy, base, tmp_path):
    """Across an epoch boundary, with every random choice on, and without the base's file."""
    data, table = tmp_path / "data-bin", toy / "valid.tsv"
    ctx("prepare -s en -t de --train", table, "--valid", table, "--vocab-from", base, "--out", data)
    flags = f"--arch {arch} --coword-dropout 0.2 --domain-weights toy=1.5 --num-workers 1"
    flags += " --max-tokens 300 --sample-context" if arch in WITH_CONTEXT else " --max-tokens 150"
    whole = train(data, tmp_path / "whole", flags, "--max-update 8 --init-from", base)
    train(data, tmp_path / "parts", flags, "--max-update 2 --init-from", base)
    parts = train(data, tmp_path / "parts", flags, "--max-update 8 --init-from", tmp_path / "gone")
    assert torch.load(whole)["extra_state"]["train_iterator"]["epoch"] > 1
    torch.testing.assert_close(weights(parts), weights(whole), rtol=0, atol=0)


@every
def test_warm_start_keeps_base_weights_and_trains_context_weights(arch, data_bin, base, tmp_path):
    flags = f"--arch {arch} --init-from {base}"
    start = weights(train(data_bin, tmp_path / "start", flags, "--lr 0 --max-update 1"))
    original = weights(base / "model.pt")
    kept = [name for name in start if not is_context_weight(name) and "_float_tensor" not in name]
    assert all(torch.equal(start[name], original[name]) for name in kept)

    frozen = "base" if arch in WITH_CONTEXT else "embeddings"
    after = weights(train(data_bin, tmp_path / "after", flags, f"--freeze {frozen} --max-update 4"))
    moved = {name for name in start if not torch.equal(start[name], after[name])}
    trainable = {
        name
        for name in start
        if is_context_weight(name) or (frozen == "embeddings" and "layer" in name)
    }
    assert moved <= trainable
    # A key bias has no gradient, and the gate's scale is a constant.
    assert all(name.endswith(("k_proj.bias", ".scale")) for name in trainable - moved)


@every
def test_untrained_model_gives_one_clean_line_per_line(arch, data_bin, tmp_path):
    flags = f"--arch {arch} {SIZES} --lr 0 --max-update 1 --max-target-positions 40"
    model = train(data_bin, tmp_path, flags)
    lines = ["", "Anna has a cup.", "</s> <sep> <unk>", "", "", "日本語", "It is old. " * 9, ""]
    text = write(tmp_path / "input.txt", "".join(f"{line}\n" for line in lines))
    for origin in ("predicted", "free") if arch == "ctx_concat" else ("predicted",):
        output = ctx("translate", model, text, "--beam 2 --target-context-from", origin).out
        assert [bool(line) for line in output.split("\n")[:-1]] == [bool(line) for line in lines]
        assert not set("<>⁇▁") & set(output)


@every
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_first_sentence_has_finite_scores(arch, dtype):
    model, windows = random_model(arch)
    for lengths in ((0,), (0, 0), (0, 12)):
        scores = token_log_probs([model.to(dtype)], windows, examples(lengths))
        assert torch.cat(scores).isfinite().all()


@every
def test_scores_ignore_later_tokens(arch):
    model, windows = random_model(arch)
    example = examples()[1]
    changed = example.target.copy()
    changed[5:-1] = 4 + (changed[5:-1] + 1) % 26
    first, second = token_log_probs([model], windows, [example, replace(example, target=changed)])
    torch.testing.assert_close(first[:5], second[:5])
    assert not torch.allclose(first[5:], second[5:])


@every
def test_scores_ignore_later_sentences(arch, toy, base, trained, tmp_path):
    rows = "doc\tsource\ttarget\n1\tBen has a cup.\tBen hat eine Tasse.\n1\tIt is too old.\t"
    scores = []
    for name, ending in (("a", "Sie ist zu alt.\n"), ("b", "Er ist nicht neu.\n")):
        table = write(tmp_path / f"{name}.tsv", rows + ending)
        splits = "--train", table, "--valid", table, "--test", table
        ctx("prepare -s en -t de", *splits, "--vocab-from", base, "--out", tmp_path / name)
        scores.append(generate(tmp_path / name, trained(arch), "--score-reference"))
    assert scores[0][0][0][0] == pytest.approx(scores[1][0][0][0], abs=1e-5)
    assert scores[0][1][0][0] > scores[1][1][0][0]


@every
def test_a_batch_scores_as_one_sentence_at_a_time(arch):
    model, windows = random_model(arch)
    items = [*examples(), replace(examples()[1], source=sentence(300))]
    alone = [token_log_probs([model], windows, [item])[0] for item in items]
    torch.testing.assert_close(token_log_probs([model], windows, items), alone)


@every
@pytest.mark.parametrize("positions", [{}, {"position_shift": 5}, {"context_offset": 50}])
def test_search_in_a_batch_equals_search_alone_and_a_full_pass(arch, positions):
    """With prefixes of 0, 3 and 40 tokens, and length limits that the longest would use up."""
    model, windows = random_model(arch, **positions)
    options = Namespace(beam=3, min_len=2, max_len_a=1, max_len_b=4)
    search = Search([model], VOCABULARY, windows, options)
    for example, found in zip(examples(), search(examples()), strict=True):
        tokens = [hypothesis["tokens"].tolist() for hypothesis in found]
        assert tokens == [hypothesis["tokens"].tolist() for hypothesis in search([example])[0]]
        assert len(set(map(tuple, tokens))) == 3
        assert all(2 <= len(t) - 1 <= len(example.source) + 4 for t in tokens)
        for hypothesis in found:
            written = replace(example, target=hypothesis["tokens"].numpy())
            (full,) = token_log_probs([model], windows, [written])
            torch.testing.assert_close(hypothesis["positional_scores"], full, atol=1e-4, rtol=0)
            assert math.isclose(hypothesis["score"], full.mean(), abs_tol=1e-4)


@every_with_context
def test_context_changes_the_scores(arch):
    model, windows = random_model(arch)
    example = examples()[1]
    other = replace(example, source_context=[sentence(3, 9)])
    assert not torch.allclose(*token_log_probs([model], windows, [example, other]))
