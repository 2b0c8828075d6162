#!/usr/bin/env bash
# Chapter 6 of the thesis: attacks and templates against 2-to-2, and antecedent-free augmentation.

# shellcheck source=examples/recipe.sh
source "$(dirname "$0")/../recipe.sh"
start "$@"

challenge contrapro
parallel opensubtitles --without "$challenge"
valid=$work/opensubtitles/valid.tsv
prepare subtitles --train "$work/opensubtitles/train.tsv" --valid "$valid"
baseline baseline
from=(--share-all-embeddings)
paper || from=(--init-from "$work/baseline.pt")
train concat --arch ctx_concat "${from[@]}" -- --lr 0.0002
step "$bin/train.en-de.annotations" fairseq-ctx annotate "$bin"

# augmented NAME FORM RATE: goes on from 2-to-2, on the candidates and their copies alone.
annotated=$bin
augmented() {
  step "$work/$2.tsv" fairseq-ctx augment "$annotated" --form "$2" -o "$work/$2.tsv"
  prepare "$2" --train "$work/$2.tsv" --valid "$valid"
  train "$1" --arch ctx_concat --init-from "$work/concat.pt" --domain-weights context=0 --lr "$3"
}
rates=(2e-6 2e-7 2e-8)
paper || rates=(1e-3 3e-4 1e-4)
paper || updates=$((updates / 2)) # There are few candidates.
augmented afa paper "${rates[1]}"
augmented control candidates "${rates[1]}"
augmented afa-high paper "${rates[0]}" # Table 13.
augmented afa-low paper "${rates[2]}"
contrast table-13 "$challenge" baseline concat control afa{,-high,-low}
on_items bleu-contrapro concat afa

attacks=(phrase possessive)
paper || { attacks=(phrase); challenge contrapro-to-attack; }
step "$work/attacks.jsonl" fairseq-ctx attack "$challenge" --attack "${attacks[@]}" -o "$work/attacks.jsonl"
contrast figures-1-and-3 "$work/attacks.jsonl" concat afa
if paper; then
  challenge contracat/synonym-attack
  contrast figures-1-and-3-synonyms "$challenge" concat afa
  challenge contracat/templates
else
  challenge=$work/templates.jsonl
  step "$challenge" fairseq-ctx templates --sample "$updates" -o "$challenge"
fi
contrast figures-2-and-4 "$challenge" baseline concat afa

testing subtitles "$work/opensubtitles/test.tsv"
compare bleu baseline concat afa
