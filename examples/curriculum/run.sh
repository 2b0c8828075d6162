#!/usr/bin/env bash
# Chapter 3 of the thesis: a curriculum of oracle pronouns for the gated model.

# shellcheck source=examples/recipe.sh
source "$(dirname "$0")/../recipe.sh"
averaged=10 small_updates=120
start "$@"

corpora=(europarl news-commentary)
paper && corpora+=(common-crawl rapid)
for name in "${corpora[@]}"; do parallel "$name"; done
tables train "${corpora[@]}"
step "$work/train.tsv" fairseq-ctx filter "${tables[@]}" --max-words 50 -o "$work/train.tsv"
if paper; then
  corpus wmt-test --years 2016,2017,2018
  valid=$work/wmt-test/newstest2016.tsv tests=("$work"/wmt-test/newstest{2017,2018}.tsv)
else
  valid=$work/news-commentary/valid.tsv tests=("$work/news-commentary/test.tsv")
fi
prepare wmt --train "$work/train.tsv" --valid "$valid"
baseline baseline

# gated NAME RATE UPDATES FLAGS...: every weight trains.
gated() {
  train "$1" --arch ctx_gated --init-from "$work/baseline.pt" "${init[@]}" --lr "$2" "${@:4}" \
    -- --max-update "$3" --patience -1
}

# curriculum NAME RATE SHARE...: each share of oracle examples lasts a stage.
curriculum() {
  local share stages=() stage=140000
  paper || stage=$((updates > $# ? updates / ($# - 2) : 1))
  for share in "${@:3}"; do stages+=("$((${#stages[@]} * stage)):$share"); done
  gated "$1" "$2" $((($# - 2) * stage)) --oracle pronoun --oracle-schedule "$(IFS=,; echo "${stages[*]}")"
}

systems=(baseline)
for rate in high low; do
  lr=0.0001
  paper || lr=0.003
  [[ $rate == low ]] && lr=${lr/./.0}
  gated ctx-base-$rate "$lr" 200000
  curriculum pron-25-0-$rate "$lr" 0.25 0
  curriculum pron-50-0-$rate "$lr" 0.5 0.25 0 # Figures 2 and 3.
  curriculum pron-100-0-$rate "$lr" 1 0.75 0.5 0.25 0
  systems+=({ctx-base,pron-25-0,pron-50-0,pron-100-0}-"$rate")
done

if paper; then # Figure 3: the oracle's stage, and only 60,000 updates after it.
  gated pron-25-0-short 0.00001 200000 --oracle pronoun --oracle-schedule 0:0.25,140000:0
  systems+=(pron-25-0-short)
fi

into "$work/it.txt" echo it
metrics=(--metrics "bleu,word-f1" --words "$work/it.txt" --align-with "$work/train.tsv")
for test in "${tests[@]}"; do
  name=$(basename "$test" .tsv)
  testing "$name" "$test"
  compare "tables-2-and-3-$name" "${systems[@]}" -- "${metrics[@]}"
done

challenge contrapro
on_items tables-2-and-3-contrapro baseline {ctx-base,pron-25-0}-{high,low} -- "${metrics[@]}"
contrast tables-4-to-6 "$challenge" "${systems[@]}"
attention pron-25-0-{low,high} # Figures 4 to 7.
for name in {pron-25-0,ctx-base}-low; do table "table-7-$name" analyse words "$work/$name.pt" "$challenge"; done
table section-6.5 analyse masking "$work/pron-25-0-high.pt" "$challenge"
