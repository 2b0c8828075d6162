import json
import math

import pytest
import sacrebleu
from harness import ctx, generate, write

import fairseq_ctx
from fairseq_ctx.corpus.table import read_table

ITEMS = [
    {"source": "s", "candidates": ["a", "b", "c"], "correct": 0, "labels": {"pronoun": "er"}},
    {"source": "s", "candidates": ["a", "b", "c", "d"], "correct": 3, "labels": {"pronoun": "es"}},
    {"source": "s", "candidates": ["a", "a"], "correct": 0, "labels": {"pronoun": "er"}},
    {"source": "s", "candidates": ["a", "b"], "correct": None},
]


def write_set(folder, items=ITEMS):
    return write(folder / "set.jsonl", "\n".join(map(json.dumps, items)))


def contrastive(folder, scores, *flags):
    file = write(folder / "scores", "\n".join(scores.split()))
    return ctx("contrastive", write_set(folder), "--scores", file, *flags)


def test_groups_follow_the_set_and_a_tie_is_wrong(tmp_path):
    result = json.loads(contrastive(tmp_path, "2 1 3  4 3 2 1  5 5  1 2", "--json").out)
    assert (result["total"], result["correct"], result["ties"]) == (3, 1, 1)
    assert result["accuracy"] == pytest.approx(1 / 3)
    assert result["by"]["pronoun"]["er"] == {"total": 2, "correct": 0, "ties": 1, "accuracy": 0}
    assert "ties:wrong" in result["signature"]


def test_one_score_for_everything_gets_nothing_right(tmp_path):
    assert contrastive(tmp_path, "1 " * 11).out.splitlines()[1].split() == [
        "all",
        "0.0%",
        "0",
        "3",
        "3",
    ]


def test_bad_score_files_are_refused(tmp_path):
    assert contrastive(tmp_path, "1 " * 10).refused("10 scores", "11 candidates")
    assert contrastive(tmp_path, "1 nan " + "1 " * 9).refused("line 2", "nan")
    assert contrastive(tmp_path, "1 " * 11, "--context none").refused("needs --model")


@pytest.mark.parametrize(
    "change", [{"correct": 3}, {"correct": "0"}, {"candidates": "abc"}, {"source_context": "x"}]
)
def test_a_bad_item_is_refused_with_its_line(change, tmp_path):
    items = write_set(tmp_path, [ITEMS[0], ITEMS[0] | change])
    assert ctx("contrastive", items, "--scores none").refused("line 2", *change)


def test_written_scores_give_the_same_result_and_equal_candidates_tie(base, tmp_path):
    items, scores = write_set(tmp_path), tmp_path / "scores"
    flags = "--json --max-tokens 9 --write-scores"
    first = json.loads(ctx("contrastive", items, "--model", base, flags, scores).out)
    again = json.loads(ctx("contrastive", items, "--json --scores", scores).out)
    assert first["ties"] >= 1 and first["by"] == again["by"]


def test_a_score_is_the_summed_cost_that_stock_fairseq_gives(toy, data_bin, base):
    sentence = next(read_table(toy / "test.tsv")).sentences[1]
    translator = fairseq_ctx.load(base)
    blank = {"source_context": [""], "target_context": [" "]}
    ((cost,),) = translator.score(
        [{"source": sentence.source, "candidates": [sentence.target], **blank}]
    )
    stock = generate(data_bin, base / "model.pt", "--score-reference", task="--task translation")
    (tokens,) = translator._vocabulary.target.encode([sentence.target])
    assert cost == pytest.approx(-stock[1][0][0] * math.log(2) * len(tokens), abs=1e-3)


def test_evaluate_gives_sacrebleu_scores(toy, tmp_path):
    table, documents = toy / "test.tsv", list(read_table(toy / "test.tsv"))
    references = [s.target for document in documents for s in document.sentences]
    lines = [reference.replace("Sie", "Es") for reference in references]
    rows = write(tmp_path / "rows", "\n".join(lines))
    plain = "\n\n".join("\n".join(s.target for s in d.sentences) for d in documents)
    result = ctx("evaluate --json", table, rows, write(tmp_path / "plain", plain))
    first, second = json.loads(result.out)["systems"]
    assert first["bleu"]["score"] == sacrebleu.corpus_bleu(lines, [references]).score < 99
    assert first["chrf"]["score"] == sacrebleu.corpus_chrf(lines, [references]).score
    assert second["chrf"]["score"] == 100 and "tok:13a" in second["bleu"]["signature"]
    short = write(tmp_path / "short", "\n".join(lines[1:]))
    assert ctx("evaluate", table, rows, short).refused(
        f"{len(lines) - 1} lines", f"{len(lines)} sent"
    )
