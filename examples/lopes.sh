# shellcheck shell=bash disable=SC2034  # recipe.sh reads what is set here.
# What the two recipes of Lopes et al. share: their settings, and the pre-trained baseline.
# shellcheck source=examples/recipe.sh
source "$(dirname "$0")/../recipe.sh"
averaged=1 beam=5 gpus=4 batch=16384 checkpoints=1000
schedule=(--optimizer adam --adam-betas "(0.9,0.98)" --lr 0.0007 --lr-scheduler inverse_sqrt)
schedule+=(--warmup-updates 4000 --update-freq 2 --patience 5)

# pretrain CORPUS...: leaves the sentence-level model $work/pretrained.pt.
pretrain() {
  tables train "$@"
  prepare general --train "${tables[@]}" --valid "$work/$1/valid.tsv"
  baseline pretrained
}

# added NAME FROM ARCH FLAGS...: only the context parts train.
added() { train "$1" --arch "$3" --init-from "$work/$2.pt" "${init[@]}" --freeze base "${@:4}"; }
