#!/usr/bin/env bash
# Fine-tunes the base as each architecture, on the same sentences, and leaves the figures in
# OUT/comparison.json. Run it again after a kill, and it resumes.
#
#   bash examples/ende-small/compare.sh DATA OUT [--dry-run]
#
# SEEDS, SYSTEMS, SPLIT and LR in the environment change the run, for trials.
set -euo pipefail
[[ $# -eq 2 || ${3:-} == --dry-run ]] || { echo "usage: $0 DATA OUT [--dry-run]" >&2; exit 2; }
here=$(dirname "$0")
# shellcheck source=examples/resume.sh
source "$here/../resume.sh"
data=$1 out=$2 dry=${3:-} split=${SPLIT:-test}
[[ $dry ]] || claim_folder "$out" comparison "$split" "${LR:-}" "${SEEDS:-}" "${SYSTEMS:-}"

# An update has 256 sentences, whatever their context, so all take as many for their one epoch.
updates=423

# settings SYSTEM: sets $flags and $rate. Those that train only what they add need a higher one.
settings() {
  flags=(--arch "$1") rate=0.0006
  case $1 in
    2-to-1) flags=(--arch ctx_concat --target-context 0 --context-offset 128) ;;
    2-to-2) flags=(--arch ctx_concat --context-offset 128 --context-discount 0.5) ;;
    *-unfrozen) flags=(--arch "${1%-unfrozen}" --freeze none) ;;
    ctx_multisource | ctx_cache | ctx_docstar) rate=0.002 ;;
  esac
}

# run SYSTEM SEED: leaves its checkpoint, translations and scores in a folder of its own.
run() {
  local its=$out/$1.$2 context
  local model=$its/checkpoint_last.pt
  settings "$1"
  step "$its/trained" fairseq-train "$out/data-bin" --user-dir fairseq_ctx --task document_translation \
    "${flags[@]}" --init-from "$here/base" --file-weights pronouns.tsv=3 --seed "$2" \
    --criterion ctx_cross_entropy --label-smoothing 0.1 --dropout 0 \
    --optimizer ctx_muon --lr "${LR:-$rate}" --clip-norm 1 --batch-size 128 --update-freq 2 \
    --lr-scheduler polynomial_decay --warmup-updates 22 --total-num-update $updates --max-epoch 1 \
    --save-dir "$its" --save-interval-updates 150 --keep-interval-updates 1 --no-epoch-checkpoints \
    --log-format simple
  step "$its/translation" fairseq-ctx translate "$model" "$data/$split.tsv" -o "$its/translation"
  for context in true shuffled; do
    [[ $1 == ctx_sentence && $context == shuffled ]] && continue
    step "$its/$context.scores" fairseq-ctx contrastive "$data/pronouns.$split.jsonl" --model "$model" \
      --context $context --write-scores "$its/$context.scores"
  done
}

all=(ctx_sentence 2-to-{1,2} ctx_{gated,domemb,pool,joint} ctx_{multisource,cache,docstar}{,-unfrozen})
read -ra systems <<< "${SYSTEMS:-${all[*]}}"
read -ra seeds <<< "${SEEDS:-1 2 3}"
step "$out/data-bin" bash "$here/../../prep/ende-small.sh" "$data" "$here/base" "$out" 16%
for seed in "${seeds[@]}"; do
  for system in "${systems[@]}"; do run "$system" "$seed"; done
done

timed=()
for system in "${systems[@]}"; do
  [[ $system == *-unfrozen ]] || timed+=("$system=$out/$system.${seeds[0]}/checkpoint_last.pt")
done
into "$out/costs.json" env CUDA_VISIBLE_DEVICES= OMP_NUM_THREADS=1 \
  python "$here/../../benchmarks/checkpoints.py" "$data/$split.tsv" "${timed[@]}"
into "$out/comparison.json" python "$here/summarise.py" "$data" "$out" "${systems[@]}" --split "$split"
