"""Keeps what this release stores, for later ones to open. Run it once for each release:

PYTHONPATH=tests python tests/released/record.py tests/released/VERSION

A checkpoint is kept as a description: its configuration, the names and shapes of its weights, and
the scores that it gives when `rebuild` fills those with fixed numbers. `adapter_samples.py` keeps
an adapter, its base and its exports in the same way.

A release also needs a `flags.txt`, which this script does not write. It lists the flags and choices
that are new in docs/flags.md.
"""

import json
import os
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import torch
from harness import ARCHITECTURES, ROOT, ctx, prepare, train
from released.adapter_samples import record_adapter
from released.described import ITEM, fixed_weights, shapes_of, tuples, write_json
from released.run_samples import record_run, write_verdict

import fairseq_ctx
from fairseq_ctx.models.base import architectures
from fairseq_ctx.tokenizers.moses import Moses
from fairseq_ctx.tokenizers.tokenizer_files import write_moses
from fairseq_ctx.tokenizers.vocabulary import Vocabulary

BASE = ROOT / "examples/ende-small/base"
TABLE = Path(__file__).with_name("documents.tsv")
FLAGS = {
    "ctx_sentence": "--domain-tags --speaker-tags",
    "ctx_concat": "--context-offset 128 --oracle pronoun --oracle-schedule 0:0.5,9:0",
}
MOSES = {
    "en": Moses("en", unicode_punctuation=True, normalise=True, tokenise=True, escape=True),
    "de": Moses("de", tokenise=True, split_hyphens=True, lowercase=True),
}
TURNS = [
    ("My lamp is broken.", "Meine Lampe ist kaputt.", "customer"),
    ("How old is it?", "Wie alt ist sie?", "agent"),
    ("Greetings!", "Grüße!", ""),
]


def with_vocabulary(kept, folder):
    """A copy with the base's dictionaries and subword model, which are not kept twice."""
    shutil.copytree(kept, folder)
    Vocabulary.read(BASE, ("en", "de")).write(folder)
    return folder


def rebuild(release, arch, path):
    described = json.loads((release / f"{arch}.json").read_text())
    state = json.loads((release / "checkpoint.json").read_text())
    common = state["cfg"]["model"]
    args = {name: value for name, value in common.items() if name not in described["lacks"]}
    args |= described["args"]
    state["cfg"]["model"] = Namespace(**args)
    plugin_state = state["task_state"]["fairseq_ctx"]
    plugin_state["spec"] = tuples(described["spec"])
    dictionary = (BASE / "dict.en.txt").read_text()
    subwords = BASE / "sentencepiece.model"
    plugin_state["vocabulary"] |= {
        "dictionaries": [dictionary] * 2,
        "subwords": [subwords.read_bytes()] * 2,
    }
    state["model"] = fixed_weights(described["weights"])
    torch.save(state, path)
    return described


def _export(release, scratch):
    """Of an exported folder, the file that is ours."""
    ctx("export", BASE, "-o", Path(scratch, "exported"))
    shutil.copy(Path(scratch, "exported/context.json"), release)


def record_history(release):
    chat = fairseq_ctx.load(BASE).conversation()
    for source, target, speaker in TURNS:
        chat.add(source, target, speaker=speaker)
    (release / "history.json").write_text(f"{chat.to_json()}\n")


def record(release, scratch):
    data = prepare(Path(os.path.relpath(TABLE)), BASE, Path(scratch, "data-bin"))
    ctx("annotate", data)
    left_out = shutil.ignore_patterns("dict.*", "*.model", "valid.*", "test.*")
    shutil.copytree(data, release / "data-bin", ignore=left_out)
    _export(release, scratch)
    write_moses(release, MOSES)
    record_adapter(release, Path(scratch))
    record_run(release / "finetuned")
    record_history(release)
    write_verdict(release / "verdict.json", Path(scratch))
    common = {}
    for arch in ARCHITECTURES:
        flags = f"--arch {arch} --max-update 1 --encoder-embed-dim 8 --encoder-ffn-embed-dim 8"
        if architectures()[arch].family == "Transformer":
            flags += " --encoder-layers 1 --decoder-layers 1"
            flags += " --encoder-attention-heads 2 --decoder-attention-heads 2"
        state = torch.load(train(data, Path(scratch, arch), flags, FLAGS.get(arch, "")))
        weights = state.pop("model")
        args = vars(state["cfg"]["model"])
        plugin_state = state["task_state"]["fairseq_ctx"]
        spec = plugin_state.pop("spec")
        if not common:
            common = args
            del state["last_optimizer_state"], state["extra_state"]["metrics"]
            del plugin_state["vocabulary"]["dictionaries"], plugin_state["vocabulary"]["subwords"]
            write_json(release / "checkpoint.json", state, scratch)
        described = {
            "args": {
                name: value
                for name, value in args.items()
                if name not in common or common[name] != value
            },
            "lacks": sorted(common.keys() - args.keys()),
            "spec": spec,
            "weights": shapes_of(weights),
        }
        write_json(release / f"{arch}.json", described, scratch)
        rebuild(release, arch, Path(scratch, "rebuilt.pt"))
        (described["scores"],) = fairseq_ctx.load(Path(scratch, "rebuilt.pt")).score([ITEM])
        write_json(release / f"{arch}.json", described, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(sys.argv[1]), folder)
