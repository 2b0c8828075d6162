#!/usr/bin/env bash
# Fine-tunes the base model as SYSTEM, and leaves OUT/model.pt. Run it again after a kill, and it
# resumes.
#
#   bash examples/ende-small/finetune.sh SYSTEM DATA OUT [FAIRSEQ-TRAIN FLAGS...]
#
# SYSTEM is an architecture's name, or one of these:
#   best           2-to-2 with ranking and weighting. It first annotates the data
#   best-unlisted  the same without the list of pronoun-rich documents, which users do not have
#   oracle         the gold pronoun oracle, an upper bound that reads the references
#
# The base is examples/ende-small/base: the model.pt, dictionaries and subword model of base.sh.
# The architectures draw from one mix, which oversamples the 7,800 pronoun-rich documents.
# BASE, UPDATES, LR and MIX in the environment change the run, for trials.
set -euo pipefail
[[ $# -ge 3 ]] || { echo "usage: $0 SYSTEM DATA OUT [FAIRSEQ-TRAIN FLAGS...]" >&2; exit 2; }
system=$1 data=$2 out=$3
shift 3
here=$(dirname "${BASH_SOURCE[0]}")
base=${BASE:-$here/base}
# An update has at most 4,000 tokens with their context.
arch=$system updates=750 lr=0.0006 mix=pronouns.tsv=3,ordinary.tsv=0.25 method=()

two_to_two=(--source-context 1 --target-context 1 --context-offset 128 --context-discount 0.5)
ranked=("${two_to_two[@]}" --criterion ctx_ranking --ranking-weight 5)
ranked+=(--domain-weights "chat=3,tatoeba=0.4")
case $system in
  best)
    arch=ctx_concat updates=850 mix=pronouns.tsv=1.5,ordinary.tsv=0.25
    method=("${ranked[@]}" --anaphor-weight 2) ;;
  best-unlisted) # The annotations alone find the sentences that `best` draws three times.
    arch=ctx_concat updates=850 mix=pronouns.tsv=0.25,ordinary.tsv=0.25
    method=("${ranked[@]}" --anaphor-weight 12) ;;
  oracle)
    arch=ctx_concat updates=150 lr=0.001 mix=pronouns.tsv=4,ordinary.tsv=0.15
    method=("${two_to_two[@]}" --source-context 0 --target-context 0 --oracle pronoun) ;;
  ctx_concat) method=("${two_to_two[@]}") ;;
  ctx_sentence) updates=400 ;; # Without context, about as many sentences take fewer updates.
esac
updates=${UPDATES:-$updates}

# shellcheck source=examples/resume.sh
source "$here/../resume.sh"
claim_folder "$out" "$system" "$updates" "${LR:-}" "${MIX:-}" "${BASE:-}" "$@"
bash "$here/../../prep/ende-small.sh" "$data" "$base" "$out"
[[ -f $out/model.pt ]] && exit
[[ "${method[*]} $*" =~ ctx_ranking|--anaphor-weight ]] && fairseq-ctx annotate "$out/data-bin"

fairseq-train "$out/data-bin" --user-dir fairseq_ctx --task document_translation \
  --arch "$arch" --init-from "$base" --file-weights "${MIX:-$mix}" \
  --criterion ctx_cross_entropy --label-smoothing 0.1 --dropout 0 "${method[@]}" \
  --optimizer ctx_muon --lr "${LR:-$lr}" --clip-norm 1 \
  --lr-scheduler polynomial_decay --warmup-updates $((updates / 20 + 1)) \
  --total-num-update "$updates" --max-update "$updates" --max-tokens 2000 --update-freq 2 \
  --save-dir "$out/checkpoints" --save-interval-updates 125 --keep-interval-updates 1 \
  --no-epoch-checkpoints --log-format simple --log-interval 25 "$@" | tee -a "$out/train.log"

cp "$out/checkpoints/checkpoint_last.pt" "$out/model.pt.partial"
mv "$out/model.pt.partial" "$out/model.pt"
