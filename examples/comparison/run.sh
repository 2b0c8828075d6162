#!/usr/bin/env bash
# The comparison of Lopes et al.: four ways to add context to a strong baseline, on TED talks.

# shellcheck source=examples/lopes.sh
source "$(dirname "$0")/../lopes.sh"
start "$@"
if [[ $size == small ]]; then # The methods of the paper and of the thesis, from one base.
  exec python "$root/examples/open/compare.py" "$data" "$work" --base "$base" --systems methods \
    --jobs "${JOBS:-2}" --results "$work/tables" ${dry:+--dry-run}
fi

seeds=(1)
paper && seeds+=(2 3)

# systems SEED: each starts from the baseline that was fine-tuned on the talks.
systems() {
  local baseline=baseline.$1 seed=(--seed "$1")
  train "$baseline" --arch ctx_sentence --init-from "$work/pretrained.pt" "${seed[@]}"
  train "2-to-1.$1" --arch ctx_concat --target-context 0 --init-from "$work/$baseline.pt" "${seed[@]}"
  train "2-to-2.$1" --arch ctx_concat --init-from "$work/$baseline.pt" "${seed[@]}"
  added "cache-subword.$1" "$baseline" ctx_cache --cache-unit subword "${seed[@]}"
  added "cache-word.$1" "$baseline" ctx_cache --cache-unit word "${seed[@]}"
  added "multisource.$1" "$baseline" ctx_multisource "${seed[@]}"
  for heads in 2 8; do
    added "star-$heads.$1" "$baseline" ctx_docstar --summary-heads $heads --offline-block document "${seed[@]}"
    translate "star-$heads-gold.$1" "$work/star-$heads.$1.pt" --target-context-from gold
  done
  for name in baseline 2-to-{1,2} cache-{subword,word} multisource star-{2,8}; do translate "$name.$1"; done
}

# runs BEFORE AFTER: the paths of all seeds, which fairseq-ctx takes for one system.
runs() {
  local seed paths=()
  for seed in "${seeds[@]}"; do paths+=("$1.$seed${2:-}"); done
  (IFS=,; echo "${paths[*]}")
}

# talks SET...: Tables 6 and 7 for the present pair.
talks() {
  parallel iwslt
  prepare talks --train "$work/iwslt/train.tsv" --valid "$work/iwslt/valid.tsv"
  testing talks "$work/iwslt/test.tsv"
  local name seed set all=()
  for seed in "${seeds[@]}"; do systems "$seed"; done
  for name in baseline 2-to-{1,2} cache-{subword,word} multisource star-{2,8}{-gold,}; do
    all+=("$name=$(runs "$tested.$name")")
  done
  table table-6 evaluate "$tested.tsv" "${all[@]}"
  for set; do
    challenge "$set"
    for name in baseline 2-to-{1,2} cache-subword multisource star-8; do
      table "table-7-$(basename "$set" .json)-$name" contrastive "$challenge" --model "$(runs "$work/$name" .pt)"
    done
  done
}

challenge contrapro
parallel opensubtitles --without "$challenge"
parallel europarl
pretrain opensubtitles europarl
talks contrapro

pair en fr
challenge enfr-pronouns
parallel opensubtitles --without "$challenge" --sample 20000000
pretrain opensubtitles
talks enfr-pronouns bawden/{anaphora,lexical-choice}.json

# Section 5: such a pronoun set, from documents that no model has trained on.
if paper; then
  step "$work/built.jsonl" fairseq-ctx build-set "$work/opensubtitles/test.tsv" "${languages[@]}" \
    --alignment-data "$work/iwslt/train.tsv" --lefff "${LEFFF:-$root/.venv/share/lefff-3.4.mlex}" \
    -o "$work/built.jsonl"
fi
