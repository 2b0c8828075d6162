#!/usr/bin/env bash
# Chapter 5 of the thesis: the previous sentence and the whole document together, for WMT19.

# shellcheck source=examples/recipe.sh
source "$(dirname "$0")/../recipe.sh"
gpus=4 averaged=1 small_updates=150
start "$@"
schedule+=(--warmup-updates 4000 --dropout 0.1 --attention-dropout 0.1 --activation-dropout 0.1)

flipped=(--format tsv --column "source=target" --column "target=source")
corpora=(europarl news-commentary)
paper && corpora+=(common-crawl rapid wiki-titles)
for name in "${corpora[@]}" paracrawl; do parallel "$name"; done
if paper; then
  corpus wmt-test --years 2017,2018,2019
  corpus news-crawl
  valid=$work/wmt-test/newstest2018.tsv tests=("$work"/wmt-test/newstest{2017,2018,2019}.tsv)
  step "$work/german.tsv" fairseq-ctx sample --monolingual "$work/news-crawl/news.tsv" --size 16900000 \
    -o "$work/german.tsv"
else
  valid=$work/news-commentary/valid.tsv tests=("$work/news-commentary/test.tsv")
  step "$work/german.tsv" fairseq-ctx convert "$work/europarl/valid.tsv" "${flipped[@]}" -o "$work/german.tsv"
fi
tables train "${corpora[@]}"
step "$work/wmt.tsv" fairseq-ctx filter "${tables[@]}" --max-words 50 -o "$work/wmt.tsv"
english=$work

# A German to English model back-translates the news, and keeps their documents.
pair de en
step "$work/train.tsv" fairseq-ctx convert "$english/wmt.tsv" "${flipped[@]}" -o "$work/train.tsv"
step "$work/valid.tsv" fairseq-ctx convert "$valid" "${flipped[@]}" -o "$work/valid.tsv"
prepare wmt --train "$work/train.tsv" --valid "$work/valid.tsv"
baseline reverse
step "$english/synthetic.tsv" fairseq-ctx back-translate "$work/reverse.pt" "$english/german.tsv" \
  -o "$english/synthetic.tsv"

pair en de
prepare all --train "$work/wmt.tsv" "$work/paracrawl/train.tsv" "$work/synthetic.tsv" --valid "$valid"
baseline baseline --file-weights wmt.tsv=2,synthetic.tsv=0 -- --encoder-embed-dim 1024 --encoder-ffn-embed-dim 4096 \
  --encoder-attention-heads 16 --decoder-attention-heads 16

# continued NAME FROM WEIGHTS FLAGS...: wmt.tsv always counts twice, and train.tsv is ParaCrawl.
continued() {
  train "$1" --init-from "$work/$2.pt" --file-weights "wmt.tsv=2,$3" "${@:4}" -- --lr 0.00001
}
joint=ctx_joint
paper && joint=ctx_joint_big
context=("${init[@]}")
from_base || context+=(--freeze embeddings) # LoRA keeps them as they are, too.
continued baseline-bt baseline synthetic.tsv=0.55 --arch ctx_sentence
continued previous-bt baseline-bt train.tsv=0 --arch ctx_gated "${context[@]}"
continued document-bt baseline-bt train.tsv=0 --arch ctx_domemb "${context[@]}"
continued document baseline-bt train.tsv=0,synthetic.tsv=0 --arch ctx_domemb "${context[@]}"
averaged=5
continued joint-average baseline-bt train.tsv=0,synthetic.tsv=0 --arch $joint "${context[@]}"

for test in "${tests[@]}"; do
  name=$(basename "$test" .tsv)
  testing "$name" "$test"
  translate joint "$work/joint-average/checkpoint_best.pt"
  translate joint-ensemble "$work/joint-average.pt:$work/document.pt"
  compare "table-3-$name" baseline{,-bt} previous-bt document{-bt,} joint{,-average,-ensemble}
  step "$tested.submission" fairseq-ctx postprocess "$tested.joint" --german-quotes -o "$tested.submission"
  compare "quotes-$name" joint submission
done
