#!/usr/bin/env bash
# Adds context to a sentence-level model, translates with both, and compares them.
# Run it again after a kill, and it resumes.
set -euo pipefail

usage() {
  cat >&2 <<USAGE
usage: $0 -s LANG -t LANG --train TABLE --valid TABLE --test TABLE --out DIR [options]

  --base MODEL       start from this model (default: train a small one first)
  --contrastive SET  also measure accuracy on this contrastive set
  --arch NAME        the context model (default: ctx_concat)
  --recipe NAME      best (the default) ranks and weights the pronouns that context decides, for
                     English into German or French. plain trains on the text as it is
  --updates N        updates of up to 3,000 tokens for each training (default: 1000)
  --width N          the width of a base that is trained here (default: 256)
USAGE
  exit 2
}

source='' target='' train='' valid='' test='' out='' base='' contrastive=''
arch=ctx_concat recipe=best updates=1000 width=256
while [[ $# -ge 2 ]]; do
  case $1 in
    -s) source=$2 ;;
    -t) target=$2 ;;
    --train | --valid | --test | --out | --base | --contrastive | --arch | --recipe | --updates | --width)
      printf -v "${1#--}" %s "$2" ;;
    *) usage ;;
  esac
  shift 2
done
[[ $# -eq 0 && $source && $target && $train && $valid && $test && $out ]] || usage
[[ $updates =~ ^[1-9][0-9]*$ && $width =~ ^[1-9][0-9]*$ && $recipe =~ ^(best|plain)$ ]] || usage
[[ ! $contrastive || -f $contrastive ]] || { echo "error: there is no $contrastive" >&2; exit 1; }

here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=examples/resume.sh
source "$here/../resume.sh"
claim_folder "$out" "$source" "$target" "$train" "$valid" "$base" "$updates" "$width" "$recipe"

step() { printf '\n== %s\n' "$1"; }

# fit NAME FLAGS...: trains into OUT/NAME. The whole log goes to a file, the progress to the screen.
fit() {
  local folder=$out/$1
  shift
  [[ -f $folder/trained ]] && return
  mkdir -p "$folder"
  fairseq-train "$out/data-bin" --user-dir fairseq_ctx --task document_translation \
    --criterion ctx_cross_entropy --label-smoothing 0.1 --optimizer ctx_muon --clip-norm 1 "$@" \
    --lr-scheduler polynomial_decay --warmup-updates $((updates / 10 + 1)) \
    --total-num-update "$updates" --max-update "$updates" --max-tokens 3000 \
    --save-dir "$folder" --save-interval-updates 200 --keep-interval-updates 1 \
    --no-epoch-checkpoints --log-format simple --log-interval 50 |
    tee -a "$folder/train.log" |
    sed -nE "s|.*train_inner.*current_loss=([0-9.]+).*num_updates=([0-9]+).*|update \2 of $updates: loss \1|p"
  touch "$folder/trained"
}

step "Preparing the documents"
vocabulary=(--vocab-size 8000)
[[ $base ]] && vocabulary=(--vocab-from "$base")
[[ -d $out/data-bin ]] || fairseq-ctx prepare -s "$source" -t "$target" "${vocabulary[@]}" \
  --train "$train" --valid "$valid" --out "$out/data-bin"

rate=0.0006
if [[ ! $base ]]; then
  rate=0.002 # A base of so few updates still has much to learn, and little to lose.
  step "Training a sentence-level model"
  fit base --arch ctx_sentence --lr 0.007 --share-all-embeddings \
    --encoder-embed-dim "$width" --encoder-ffn-embed-dim $((4 * width)) \
    --encoder-layers 3 --decoder-layers 3 --encoder-attention-heads 4 --decoder-attention-heads 4 \
    --encoder-normalize-before --decoder-normalize-before
  base=$out/base/checkpoint_best.pt
fi

# Whether the training text has pronouns that an earlier sentence decides.
has_anaphors() {
  local found
  [[ $source-$target =~ ^en-(de|fr)$ ]] && found=$(fairseq-ctx annotate "$out/data-bin") || return
  echo "$found"
  [[ $found != *" in 0 an earlier one" ]]
}

# The best recipe is `examples/ende-small/finetune.sh best-unlisted`, without its mix of domains.
method=(--lr "$rate")
if [[ $recipe == best ]]; then
  method+=(--dropout 0)
  [[ $arch == ctx_concat ]] && method+=(--context-offset 128 --context-discount 0.5)
  step "Finding the pronouns that need context"
  if [[ $arch != ctx_sentence ]] && has_anaphors; then
    method+=(--criterion ctx_ranking --ranking-weight 5 --anaphor-weight 12)
  else
    echo "None to learn from, so training goes without ranking and weighting."
  fi
fi

step "Adding context"
fit "$arch" --arch "$arch" --init-from "$base" "${method[@]}"
context=$out/$arch/checkpoint_best.pt

step "Translating the test documents"
fairseq-ctx translate "$base" "$test" -o "$out/base.$target"
fairseq-ctx translate "$context" "$test" -o "$out/$arch.$target"
python "$here/show_document.py" "$test" "$out/base.$target" "$out/$arch.$target"

step "BLEU and chrF"
fairseq-ctx evaluate "$test" "$out/base.$target" "$out/$arch.$target"

if [[ $contrastive ]]; then
  step "Contrastive accuracy without context"
  fairseq-ctx contrastive "$contrastive" --model "$base"
  step "Contrastive accuracy with context"
  fairseq-ctx contrastive "$contrastive" --model "$context"
  step "Control: the same model with another item's context"
  fairseq-ctx contrastive "$contrastive" --model "$context" --context shuffled
fi
