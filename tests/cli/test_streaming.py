import gzip
import io
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
from harness import best, ctx, generate, write

from fairseq_ctx.corpus import streaming
from fairseq_ctx.corpus.document import Document, Sentence
from fairseq_ctx.corpus.lines import TextFile
from fairseq_ctx.corpus.sources import Part, read_sources
from fairseq_ctx.decoding.search import Search


def test_a_document_is_answered_while_the_pipe_stays_open(base):
    command = [Path(sys.executable).with_name("fairseq-ctx"), "translate", base, "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        answers = []
        for text in ("Ben has a cup.", "Emma sees a bed."):
            print(text, end="\n\n", file=process.stdin, flush=True)
            answers += [process.stdout.readline(), process.stdout.readline()]
        process.stdin.close()
        status = process.wait()
        watchdog.cancel()
    assert (status, answers) == (0, ["Ben hat eine Tasse.\n", "\n", "Emma sieht ein Bett.\n", "\n"])


def test_output_starts_before_the_rest_is_translated_and_is_the_same(trained, toy, monkeypatch):
    model, table = trained("ctx_concat"), toy / "test.tsv"
    whole, written, search = ctx("translate", model, table).out, [], Search.__call__

    def watched(*arguments):
        written.append(sys.stdout.getvalue().count("\n"))
        return search(*arguments)

    monkeypatch.setattr(streaming, "_MOST", 10)
    monkeypatch.setattr(Search, "__call__", watched)
    assert ctx("translate", model, table).out == whole
    assert written[0] == 0 and written[-1] >= whole.count("\n") - 20 > 0


def test_a_fault_at_the_end_of_a_file_shows_before_any_output(base, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_MOST", 1)
    table = write(tmp_path / "t.tsv", "doc\tsource\n1\tOne.\n2\tTwo.\n3\tThree.\n\tFour.\n")
    assert ctx("translate", base, table).refused("line 5", "'doc' is empty")


def test_a_fault_in_a_pipe_leaves_no_file(base, tmp_path, monkeypatch):
    rows = "doc\tsource\n1\tOne.\n2\tTwo.\n\tFour.\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(rows.encode())))
    assert ctx("translate", base, "- -o", tmp_path / "out").refused("standard input, line 4")
    assert not list(tmp_path.iterdir())


def test_groups_are_bounded_and_wait_for_enough_documents():
    def sizes(length, count, documents):
        parts = (Part([Document("", (Sentence("a"),) * length)]) for _ in range(count))
        return [len(group) for group in streaming.in_groups(parts, documents)]

    assert sizes(100, 25, 1) == [10, 10, 5]
    assert sizes(100, 25, 20) == [20, 5]
    assert sizes(5000, 6, 20) == [4, 2]


def test_only_as_much_of_a_pipe_is_read_as_the_first_document_needs(monkeypatch):
    stream = io.BytesIO(b"One.\nTwo.\n\n" * 100_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    first = next(read_sources(Path("-"), lambda: ("en", "de")).parts())
    assert first.lay_out(["Eins.", "Zwei."]) == ["Eins.", "Zwei.", ""]
    assert stream.tell() < 200_000


@pytest.mark.parametrize(
    ("header", "document"), [("", "One.\nTwo.\n\n"), ("doc\tsource\n", "{0}\tOne.\n{0}\tTwo.\n")]
)
def test_a_steady_writer_that_never_ends_gets_its_documents_through(header, document, monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    enough, sent = threading.Event(), []

    def drip():
        with open(writing, "w", buffering=1) as pipe:
            pipe.write(header)
            while len(sent) < 900 and not enough.wait(0.05):  # Too few to fill a group.
                sent.append(pipe.write(document.format(len(sent))))

    monkeypatch.setattr(streaming, "_FEWEST", 10_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.FileIO(reading)))
    threading.Thread(target=drip).start()
    parts = read_sources(Path("-"), lambda: ("en", "de")).parts()
    groups = streaming.in_groups(streaming.with_pauses(parts), 256)
    first, *_ = next(groups)
    enough.set()
    assert len(sent) < 900 and first.documents[0].sources == ["One.", "Two."]
    list(groups)


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("text.txt", content)
    return packed.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
def test_a_named_pipe_can_be_read_twice(pack, tmp_path):
    lines, path = [f"line {number}" for number in range(150_000)], tmp_path / "pipe"
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[pack("\n".join(lines).encode())]).start()
    file = TextFile(path)
    assert list(file.lines()) == list(file.lines()) == lines


@pytest.fixture
def shards(trained, data_bin, tmp_path, caplog):
    caplog.set_level("INFO")
    files = []
    for shard in range(3):
        caplog.clear()
        flags = (
            f"--nbest 2 --num-shards 3 --shard-id {shard} --results-path {tmp_path / str(shard)}"
        )
        generate(data_bin, trained("ctx_concat"), flags)
        output = tmp_path / str(shard) / "generate-test.txt"
        files.append(write(output, caplog.text + output.read_text()))
    return files


def test_shards_merge_in_order_and_none_may_be_missing(shards, trained, data_bin):
    whole = best(generate(data_bin, trained("ctx_concat")))
    assert ctx("merge", *reversed(shards)).out.splitlines() == whole
    assert ctx("merge", *shards[:2]).refused("--shard-id 2 of 3 is missing")
    assert ctx("merge", *shards, shards[0]).refused("D-0 comes a second time")
    joined = write(shards[0].with_name("all"), "".join(shard.read_text() for shard in shards))
    assert ctx("merge", joined).out.splitlines() == whole
    text = shards[1].read_text()
    write(shards[1], text[: text.rindex("\nP-") - 2])
    assert ctx("merge", *shards).refused("cut short")
    write(shards[1], text[: text.rindex("\nS-")])
    assert ctx("merge", *shards).refused("translations")


def test_stock_output_merges_unless_it_has_a_gap(tmp_path):
    output = write(tmp_path / "out", "S-1\tb\nD-1\t-0.1\tB\tb\nD-0\t-0.2\tA\nD-0\t-0.3\tworse\n")
    assert ctx("merge", output).out == "A\nB\tb\n"
    assert ctx("merge", write(output, "D-0\t-1\tA\nD-2\t-1\tC\n")).refused("no file has D-1")
    twice = write(output, "D-0\t-1\tA\nD-1\t-1\tB\n" * 2)
    assert ctx("merge", twice).refused("D-0 comes a second time")
    assert ctx("merge", write(output, "text\n")).refused("no D- lines")
