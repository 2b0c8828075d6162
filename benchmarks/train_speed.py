"""Training speed of `ctx_sentence` over stock `transformer`, both through fairseq-train.

The model has the size of examples/ende-small/base, with dropout 0.1, Adam and 3,000-token batches;
with --gpu, in half precision and with 16,000.
The systems take turns, so that a machine's slow spells fall on all of them.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

WARM_UP = 2  # Updates that are not timed.
COMMON = """
--encoder-layers 3 --decoder-layers 3 --encoder-embed-dim 256 --encoder-ffn-embed-dim 1024
--encoder-attention-heads 4 --decoder-attention-heads 4 --share-all-embeddings
--encoder-normalize-before --decoder-normalize-before --dropout 0.1 --label-smoothing 0.1
--optimizer adam --lr 0.0005
--disable-validation --no-save --log-format json --log-interval 1
"""
OURS = """
--user-dir fairseq_ctx --task document_translation --arch ctx_sentence --criterion ctx_cross_entropy
"""
SYSTEMS = {
    "stock transformer": "--arch transformer --criterion label_smoothed_cross_entropy",
    "ctx_sentence, --autocast auto": OURS,
    "ctx_sentence, --autocast off": f"{OURS} --autocast off",
}


def train(data: Path, flags: str, updates: int, seed: int) -> tuple[float, float, str]:
    """The target tokens and the seconds of the timed updates, and the arithmetic used."""
    with tempfile.TemporaryDirectory() as scratch:
        command = ["fairseq-train", str(data), *f"{COMMON} {flags}".split(), "--seed", str(seed)]
        command += ["--max-update", str(WARM_UP + updates), "--save-dir", scratch]
        log = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    steps = [json.loads(step) for step in re.findall(r"train_inner \| (\{.*\})", log)][WARM_UP:]
    precision = re.search(r"training with --autocast (\w+)", log)
    tokens = sum(float(step["wpb"]) for step in steps)
    seconds = sum(float(step["wpb"]) / float(step["wps"]) for step in steps)
    return tokens, seconds, precision[1].replace("off", "float32") if precision else "float32"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a prepared folder with a joint vocabulary")
    parser.add_argument("--updates", type=int, default=20, help="timed updates in each turn")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each system")
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()

    device = (
        "--fp16 --fp16-init-scale 4 --max-tokens 16000" if args.gpu else "--cpu --max-tokens 3000"
    )
    systems = {name: its for name, its in SYSTEMS.items() if not (args.gpu and "--autocast" in its)}
    turns: dict[str, list[tuple[float, float, str]]] = {name: [] for name in systems}
    for seed in range(1, args.rounds + 1):
        for name, flags in systems.items():
            turns[name].append(train(args.data, f"{flags} {device}", args.updates, seed))
    speeds = {name: sum(t[0] for t in its) / sum(t[1] for t in its) for name, its in turns.items()}
    print("| system | arithmetic | target tokens/s | over stock |\n|---|---|--:|--:|")
    for name, speed in speeds.items():
        ratio = speed / speeds["stock transformer"]
        arithmetic = "float16" if args.gpu else turns[name][0][2]
        print(f"| {name} | {arithmetic} | {speed:,.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
