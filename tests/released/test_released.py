"""What a release stored opens, whole, in this one."""

import json
import shutil
from pathlib import Path

import pytest
from harness import ctx, write
from released.adapter_samples import ADDED, rebuild_adapter, rebuild_base, rebuild_checkpoint
from released.described import ITEM
from released.record import BASE, MOSES, TABLE, TURNS, rebuild, with_vocabulary
from released.run_samples import CONTRASTS, MODEL, contrasts_step, steps_in, write_verdict

import fairseq_ctx
from fairseq_ctx.checkpoints.finetuned_folder import model_in
from fairseq_ctx.context.contrast_lists import read_contrasts
from fairseq_ctx.corpus.formats.table import read_table
from fairseq_ctx.databin.annotation_store import Annotations
from fairseq_ctx.databin.split_texts import Texts
from fairseq_ctx.databin.splits import Split
from fairseq_ctx.tokenizers.tokenizer_files import read_moses

RELEASES = sorted(path for path in Path(__file__).parent.glob("[0-9]*"))
CHECKPOINTS = [path for release in RELEASES for path in sorted(release.glob("ctx_*.json"))]
SINCE_ADAPTERS = [release for release in RELEASES if release.name != "0.1.0"]


def read_json(path):
    return json.loads(path.read_bytes())


def fields_of(value, path=()):
    """The path and the type of each value in nested objects."""
    if not isinstance(value, dict):
        return {(path, type(value))}
    return {field for key, inner in value.items() for field in fields_of(inner, (*path, key))}


def test_this_version_is_among_them():
    assert fairseq_ctx.__version__ in [release.name for release in RELEASES]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_prepared_corpus_and_its_annotations_open(release, tmp_path):
    split = Split(with_vocabulary(release / "data-bin", tmp_path / "bin"), "train", ("en", "de"))
    texts = Texts.read(split)
    sentences = [s for d in read_table(TABLE) for s in d.sentences]
    index = texts.index
    assert (list(index.ids), index.starts.tolist()) == (["shop", "letter"], [0, 2, 5])
    for line, sentence in enumerate(sentences):
        labels = (index.labels[kind].of(line) for kind in ("domain", "speaker"))
        stored = texts[line].source, texts[line].target, *labels, index.reverse[line]
        assert stored == (
            *(sentence.source, sentence.target),
            *(sentence.domain, sentence.speaker, sentence.reverse),
        )
    annotations = Annotations.read(split, "a test")
    (link,) = annotations[3].pronouns
    assert (link.gender, link.variants) == ("m", ("Sie ist neu.", "Es ist neu."))
    assert annotations.decided(range(1, 2)).nonzero()[0].tolist() == [1, 3]


@pytest.mark.parametrize("kept", CHECKPOINTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_checkpoint_gives_the_scores_that_it_gave(kept, tmp_path):
    described = rebuild(kept.parent, kept.stem, tmp_path / "model.pt")
    (scores,) = fairseq_ctx.load(tmp_path / "model.pt").score([ITEM])
    assert scores == pytest.approx(described["scores"], abs=1e-3)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_an_exported_folder_s_description_opens(release, tmp_path):
    pytest.importorskip("ctranslate2", reason="needs the export extra")
    assert ctx("export", BASE, "-o", tmp_path).status == 0
    (tmp_path / "window.json").unlink()  # Release 0.1.0 wrote none.
    shutil.copy(release / "context.json", tmp_path)
    translator = fairseq_ctx.load(tmp_path)
    assert translator.translate(["Felix buys a clock."]) == ["Felix kauft eine Uhr."]
    (expected,) = fairseq_ctx.load(BASE).score([ITEM])
    assert translator.score([ITEM]) == [pytest.approx(expected, abs=1e-3)]


@pytest.mark.parametrize("release", SINCE_ADAPTERS, ids=lambda path: path.name)
class TestSinceAdapters:
    @pytest.fixture
    def t5(self, release, tmp_path):
        return rebuild_base(release, tmp_path / "t5")

    @pytest.fixture
    def expected(self, release):
        return [pytest.approx(read_json(release / "adapter-scores.json"), abs=1e-3)]

    @pytest.fixture
    def export(self, release, t5, tmp_path):
        """Gives the folder that this version exports the release's adapter to."""

        def folder_for(toolkit):
            adapter = rebuild_adapter(release, tmp_path / "adapter")
            flags = "--adapter-base", t5, "--to", toolkit, "-o", tmp_path / toolkit
            assert ctx("export", adapter, *flags).status == 0
            return tmp_path / toolkit

        pytest.importorskip("ctranslate2", reason="needs the export extra")
        return folder_for

    @pytest.mark.parametrize("rebuild_model", [rebuild_adapter, rebuild_checkpoint])
    def test_an_adapter_takes_its_base_and_gives_the_scores_that_it_gave(
        self, rebuild_model, release, t5, expected, tmp_path
    ):
        model = rebuild_model(release, tmp_path / "model")
        assert fairseq_ctx.load(model, adapter_base=t5).score([ITEM]) == expected

    def test_an_exported_folder_with_a_task_prefix_and_added_characters_opens(
        self, release, export, expected
    ):
        kept = release / "adapter-ctranslate2"
        assert (kept / "added.de.txt").read_text() == f"{ADDED}\n"
        folder = shutil.copytree(kept, export("ctranslate2"), dirs_exist_ok=True)
        assert fairseq_ctx.load(folder).score([ITEM]) == expected

    @pytest.mark.parametrize("toolkit", ["ctranslate2", "transformers"])
    def test_a_window_file_still_says_all_that_it_said(self, toolkit, release, export):
        """Users' programs read this file, so it may gain keys, but lose or change none."""
        kept = read_json(release / f"adapter-{toolkit}/window.json")
        written = read_json(export(toolkit) / "window.json")
        for side in ("encoder", "decoder"):
            assert kept.pop(side).items() <= written[side].items()
        assert kept.items() <= written.items()

    def test_a_folder_of_finetune_names_its_model_and_repeats_no_step(self, release, tmp_path):
        folder = shutil.copytree(release / "finetuned", tmp_path / "finetuned")
        (folder / MODEL).parent.mkdir()
        checkpoint = write(folder / MODEL, "")
        assert model_in(folder) == checkpoint
        steps = steps_in(folder)
        steps.check_files([])
        assert contrasts_step(steps, lambda: "done again") == len(CONTRASTS)
        assert read_contrasts(folder / "contrasts.json") == CONTRASTS

    def test_a_verdict_still_has_every_field_that_it_had(self, release, tmp_path):
        """Users' programs read this file, so it may gain fields, but lose or retype none."""
        write_verdict(tmp_path / "verdict.json", tmp_path)
        kept, written = (read_json(folder / "verdict.json") for folder in (release, tmp_path))
        assert fields_of(kept) <= fields_of(written)
        assert written["verdict"] == kept["verdict"] == "helped"

    def test_the_moses_steps_open(self, release):
        for language, moses in MOSES.items():
            assert read_moses(release, language, ("en", "de"), counts=None) == moses

    def test_a_conversation_goes_on_from_its_saved_history(self, release):
        history = (release / "history.json").read_text()
        chat = fairseq_ctx.load(BASE).conversation(history=history)
        assert [tuple(turn.values()) for turn in json.loads(chat.to_json())["turns"]] == TURNS
