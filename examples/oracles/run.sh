#!/usr/bin/env bash
# Chapter 2 of the thesis: what oracle signals are worth to an RNN and to a Transformer.

# shellcheck source=examples/recipe.sh
source "$(dirname "$0")/../recipe.sh"
pieces=59500 averaged=1 batch=32768 # Tokens that 80 sentences never exceed.
small_updates=60
start "$@"
schedule+=(--batch-size $((80 / gpus)))

subtitles() {
  parallel opensubtitles --release 2016 --valid 3172 --test 4627
  step "$work/train.tsv" fairseq-ctx filter "$work/opensubtitles/train.tsv" --max-words 60 -o "$work/train.tsv"
  prepare subtitles --train "$work/train.tsv" --valid "$work/opensubtitles/valid.tsv"
  testing subtitles "$work/opensubtitles/test.tsv"
}

# family NAME: trains its baseline, and sets its two architectures.
family() {
  family=$1
  if [[ $family == rnn ]]; then
    context=ctx_rnn concat=ctx_rnn_concat sizes=(--label-smoothing 0)
    train rnn-1 --arch ctx_rnn_concat --source-context 0 -- "${sizes[@]}"
  else
    context=ctx_gated_wmt18 concat=ctx_concat
    sizes=(--encoder-layers 4 --decoder-layers 4 --dropout 0.2 --share-all-embeddings)
    baseline transformer-1 -- "${sizes[@]}"
  fi
  translate "$family-1"
}

# row NUMBER ARCH FLAGS...: of Table 2. At the smaller sizes it starts from its baseline.
row() {
  local from=()
  paper || from=(--init-from "$work/$family-1.pt")
  train "$family-$1" --arch "$2" "${from[@]}" --source-context 0 --target-context 0 "${@:3}" -- "${sizes[@]}"
}

# previous NUMBER ARCH COUNT: so many gold translations are the context.
previous() {
  row "$1" "$2" --target-context "$3" --target-context-into encoder
  translate "$family-$1" "" --target-context-from gold
}

subtitles
step "$bin/train.en-de.annotations" fairseq-ctx annotate "$bin" # For row 13.
families=(rnn transformer)
[[ $size == small ]] && families=(transformer)
for name in "${families[@]}"; do
  family "$name"
  previous 2 $context 1
  previous 3 $concat 1
  previous 4 $context 2
  previous 5 $context 3
  previous 6 $concat 2
  previous 7 $concat 3
  translate "$family-8" "$work/$family-2.pt" --target-context-from "$tested.$family-1"
  translate "$family-9" "$work/$family-3.pt" --target-context-from "$tested.$family-1"
  row 10 $context --source-context 1
  row 11 $concat --source-context 1
  row 12 $context --oracle pronoun
  row 13 $context --oracle pronoun --oracle-form fair
  row 14 $context --oracle pronoun --oracle-form noisy
  row 15 $concat --oracle pronoun --oracle-form noisy
  row 16 $context --oracle repeated-words
  row 17 $context --oracle repeated-words --oracle-form fair
  row 18 $context --oracle repeated-words --oracle-form noisy
  row 19 $concat --oracle repeated-words --oracle-form noisy
  compare "table-2-$family" "$family"-{1..19}
done

# The recurrent models start from nothing, so `small` has time for only five of their rows.
if [[ $size == small ]]; then
  exec python "$root/examples/open/recurrent.py" "$data" "$work/recurrent" \
    --results "$work/tables/table-2-rnn" ${dry:+--dry-run}
fi

# Section 6.5: what the models look at.
challenge contrapro
attention rnn-{2,10,12,14,15,16,18,19}
for name in rnn-{12,14,16,18}; do table "gates-$name" analyse gates "$work/$name.pt" "$challenge"; done

# Section 6.4: oracles beside challenge sets, in French.
pair en fr
subtitles
family rnn
previous 2 $context 1
row 12 $context --oracle pronoun
row 16 $context --oracle repeated-words
compare section-6.4 rnn-{1,12,16}
for set in anaphora lexical-choice; do
  challenge bawden/$set.json
  contrast $set "$challenge" rnn-{1,2}
done
