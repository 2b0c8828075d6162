"""`find-contrasts`: what a model confuses, and whether context decides it."""

import random
from types import SimpleNamespace

from harness import ctx, prepare, write

from fairseq_ctx.analysis.contrast_finder import finder
from fairseq_ctx.analysis.contrast_finder.confusions import confusions
from fairseq_ctx.analysis.contrast_finder.context_test import Gain, gain_from_context
from fairseq_ctx.analysis.contrast_finder.finder import find_contrasts, merged
from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.context.contrast_lists import read_contrasts
from fairseq_ctx.context.contrasts import Contrast
from fairseq_ctx.corpus.document import Document
from fairseq_ctx.corpus.formats.table import read_table, write_table
from fairseq_ctx.databin.splits import Split


def test_a_confusion_is_tied_to_the_source_word_that_all_its_sentences_have():
    rows = [
        ("It is old.", "Er ist alt.", "Es ist alt."),
        ("Now it works.", "Jetzt geht er.", "Jetzt geht es."),
        ("So it rains.", "Also regnet es.", "Also regnet er."),
        ("Ben is here.", "Ben ist hier.", "Ben ist da."),
        ("We sleep.", "Wir schlafen.", "Wir schlafen."),
    ]
    assert confusions(*zip(*rows, strict=True)) == [Contrast("it", ("er", "es"))]


def test_pairs_that_share_a_word_are_one_contrast():
    pairs = [("it", "er es"), ("it", "ihm ihr"), ("you", "du sie"), ("it", "es sie")]
    contrasts = merged([Contrast(source, tuple(words.split())) for source, words in pairs])
    assert sorted(map(str, contrasts)) == ["it: er/es/sie", "it: ihm/ihr", "you: du/sie"]


def test_a_liking_for_one_word_after_any_context_is_no_gain():
    def item(right, wrong):
        return ContrastiveItem(source="it", candidates=[right, wrong], target_context=[right])

    def scorer(favourite):
        return lambda items: [
            [-2.0 * (bool(i.target_context) and word == favourite(i)) for word in i.candidates]
            for i in items
        ]

    items = [[item("er", "es")] * 10, [item("es", "er")] * 10]
    assert gain_from_context(items, scorer(lambda _: "er")).mean == 0
    assert gain_from_context(items, scorer(lambda item: item.target_context[0])).mean == 2


def test_it_says_so_if_no_sentence_has_one_before_it(data_bin, tmp_path, caplog):
    table = write(tmp_path / "single.tsv", "doc\tsource\ttarget\na\tIt is old.\tEr ist alt.\n")
    split = Split(prepare(table, data_bin, tmp_path / "data"), "train", ("en", "de"))
    assert find_contrasts(None, split, sentences=10, max_tokens=100) == {}
    assert "no sentence of at most 25 tokens has one before it" in caplog.text


def test_a_small_gain_shows_on_more_sentences_beside_a_clear_one(data_bin, monkeypatch):
    small, large = Contrast("it", ("Er", "Es")), Contrast("it", ("Es", "Sie"))

    def gain(items_by_word, _):
        first = items_by_word[0]
        mean = 0.5 if first[0].candidates[0].startswith("Er") else 2.0
        return Gain(mean, standard_error=len(first) ** -0.5)

    def clear_among(*pairs):
        monkeypatch.setattr(finder, "confusions", lambda *_: list(pairs))
        model = SimpleNamespace(translate_texts=lambda *_, **__: [], score=print)
        split = Split(data_bin, "train", ("en", "de"))
        gains = find_contrasts(model, split, sentences=0, max_tokens=100)
        return {pair for pair, gain in gains.items() if gain.is_clear}

    monkeypatch.setattr(finder, "gain_from_context", gain)
    assert clear_among(small) == set()
    assert clear_among(small, large) == {small, large}


def test_it_finds_the_pronouns_unless_the_lines_are_shuffled(
    toy, base, data_bin, trained, tmp_path
):
    def contrasts_of(data):
        path = tmp_path / "contrasts.json"
        model = trained("ctx_concat")
        assert ctx("find-contrasts", model, data, "--sentences 300 -o", path).status == 0
        return read_contrasts(path)

    assert Contrast("it", ("Er", "Es", "Sie")) in contrasts_of(data_bin)

    sentences = [s for document in read_table(toy / "train.tsv") for s in document.sentences]
    random.Random(1).shuffle(sentences)
    write_table(tmp_path / "shuffled.tsv", [Document("all", tuple(sentences))])
    assert contrasts_of(prepare(tmp_path / "shuffled.tsv", base, tmp_path / "data")) == []
