import errno
import os

import pytest
from harness import ctx, run, write

import fairseq_ctx

TEXT = "\nBen has a cup.\nAnna finds a key.\n\n\nEmma sees a bed.\n\n"
GERMAN = "\nBen hat eine Tasse.\nAnna findet einen Schlüssel.\n\n\nEmma sieht ein Bett.\n\n"


def test_standard_output_holds_the_translation_alone(base):
    result = run("fairseq-ctx translate", base, "-", input=TEXT)
    assert (result.status, result.out, result.err) == (0, GERMAN, "")


def test_a_table_without_targets_gives_a_line_per_row(base, tmp_path):
    table = write(tmp_path / "t.tsv", "source\tdoc\nBen has a cup.\t1\n\t1\nEmma sees a bed.\t2\n")
    assert ctx("translate", base, table).out == "Ben hat eine Tasse.\n\nEmma sieht ein Bett.\n"


def test_an_empty_file_gives_an_empty_translation(base, tmp_path):
    result = ctx("translate", base, write(tmp_path / "empty", ""))
    assert (result.status, result.out) == (0, "")


def test_an_overlong_line_is_named_by_its_place_in_the_file(base, tmp_path, caplog):
    text = write(tmp_path / "long", TEXT + "Ben has a cup. " * 210)
    output = ctx("translate --beam 1", base, text).out
    assert output.startswith(GERMAN) and output.count("\n") == 8
    assert "line 8: longer than the model's positions" in caplog.text


def test_a_full_disk_leaves_the_earlier_output(base, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    text, output = write(tmp_path / "in", TEXT), write(tmp_path / "out", "earlier")
    monkeypatch.setattr(os, "fsync", full)
    assert ctx("translate", base, text, "-o", output).refused("No space left")
    assert output.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


def test_bad_arguments_are_refused(base, tmp_path):
    text = write(tmp_path / "in.txt", TEXT)
    assert ctx("translate", tmp_path / "none", text).refused("no model at")
    assert ctx("translate", text, text).refused("in.txt is not a fairseq checkpoint")
    assert ctx("translate", tmp_path, text).refused("no *.pt file")
    assert ctx("translate", base, tmp_path / "none").refused("cannot read")
    assert ctx("translate", base, text, "-o", text).refused("also an input")
    assert ctx("translate", base, text, "-o", tmp_path / "no/out").refused("no folder")
    assert ctx("translate", base, text, "--target-context-from gold").refused("no targets")


def test_python_interface_keeps_shapes_and_refuses_a_bare_string(base):
    translator = fairseq_ctx.load(base)
    documents = [[], ["Ben has a cup.", ""]]
    assert translator.translate_documents(documents) == [[], ["Ben hat eine Tasse.", ""]]
    assert translator.translate_documents([]) == translator.score([]) == []
    with pytest.raises(TypeError, match="list of strings"):
        translator.translate("Ben has a cup.")
