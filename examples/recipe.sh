# shellcheck shell=bash disable=SC2034  # The recipes read what is set here.
# The steps that the papers' recipes share. A recipe sets what is its own, then calls `start`.
set -euo pipefail

root=$(dirname "$0")/../..
[[ $root -ef . ]] && root=.
# shellcheck source=examples/resume.sh
source "$root/examples/resume.sh"

task=(--user-dir fairseq_ctx --task document_translation)

# At the size `small`, the model that English starts from, and the updates of a training from it.
# A recipe with many trainings sets fewer.
base=google-t5/t5-small small_updates=200

# The thesis's settings, which apply at the size `paper`.
gpus=2 pieces=32000 averaged=8 beam=12 batch=4096
schedule=(--optimizer adam --lr 0.0001 --lr-scheduler ctx_plateau --patience 32)
checkpoints=4000 # Updates between two validations.
init=(--context-init random) # The start of context weights, from which `small` would not recover.

fail() { echo "error: $*" >&2; exit 1; }
paper() { [[ $size == paper ]]; }

usage() {
  sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
  cat <<USAGE

usage: $0 paper|small|smoke [--dry-run] [--out DIR] [--data DIR] [--base MODEL] [--gpus N]

  paper      the published data, sizes and schedules, on --gpus GPUs (default: $gpus)
  small      short runs for two cores, from --base (default: $base). --data names a
             folder with open, ende-small and chat
  smoke      generated text and a few updates, to see that every step runs
  --dry-run  only print the commands that remain
  --out      default: runs/RECIPE-SIZE. Run again, a recipe goes on where it stopped
USAGE
}

start() {
  size=${1:-} data=''
  local default_base=$base
  [[ $size == -h || $size == --help ]] && { usage; exit; }
  [[ $size =~ ^(paper|small|smoke)$ ]] || { usage >&2; exit 2; }
  out=runs/$(basename "$(cd "$(dirname "$0")" && pwd)")-$size
  shift
  while [[ $# -gt 0 ]]; do
    case $1 in
      --dry-run) dry=1 ;;
      --out | --data | --base | --gpus)
        [[ -n ${2:-} ]] || fail "$1 needs a value"
        printf -v "${1#--}" %s "$2"
        shift ;;
      *) fail "there is no option $1; see --help" ;;
    esac
    shift
  done
  [[ $gpus =~ ^[1-9][0-9]*$ ]] || fail "--gpus is $gpus, not a whole number above 0"
  [[ $out != *[:,=]* ]] || fail "--out cannot hold : , or =, which separate models and systems"
  [[ $size == small || ! $data ]] || fail "--data is for the size small"
  [[ $size == small || $base == "$default_base" ]] || fail "--base is for the size small"
  [[ $size != small || $dry || -d $data/open && -d $data/ende-small ]] ||
    fail "small needs --data DIR, with open and ende-small in it"
  local settled=("$size")
  [[ $size == small ]] && settled+=("$base")
  case $size in
    small) data=${data:-DATA} pieces=8000 averaged=1 beam=4 updates=$small_updates init=(--context-init neutral) ;;
    smoke) pieces=200 averaged=2 beam=2 updates=4 ;;
  esac
  [[ $dry ]] || command -v fairseq-ctx > /dev/null || fail "fairseq-ctx is not on the PATH"
  [[ $dry ]] || claim_folder "$out" "$(basename "$(dirname "$0")")" "${settled[@]}"
  pair en de
}

# pair SOURCE TARGET: the languages of the steps that follow. Their files go to $work.
pair() {
  languages=(-s "$1" -t "$2") work=$out/$1-$2
  [[ -d $work/tables ]] || step "$work/tables" mkdir -p "$work/tables"
}

# from_base: whether the Transformers of the present pair start from the pretrained base.
from_base() { [[ $size == small && $work == */en-de ]]; }

# corpus NAME OPTION...: what prep/NAME.sh writes, or its stand-in, in $work/NAME.
corpus() {
  if paper; then
    step "$work/$1/.finished" bash "$root/prep/$1.sh" "${@:2}" "$work/$1"
  else
    step "$work/$1" python "$root/examples/stand_ins.py" "$1" "${languages[@]}" \
      ${data:+--data "$data"} --out "$work/$1"
  fi
}

# parallel NAME OPTION...: a corpus with train.tsv, valid.tsv and test.tsv.
parallel() { corpus "$@" "${languages[@]}" --tables-only; }

# challenge NAME: sets $challenge to a published set, or its stand-in.
challenge() {
  challenge=$work/$1
  if ! paper; then
    corpus "$1"
    challenge+=/set.jsonl
  elif [[ $1 == contrapro ]]; then
    corpus contrapro
  else
    local published=${1%%/*}
    step "$work/$published/.finished" bash "$root/prep/challenge-set.sh" --set "$published" "$work/$published"
  fi
}

# tables SPLIT CORPUS...: sets $tables to that split of each.
tables() {
  local name
  tables=()
  for name in "${@:2}"; do tables+=("$work/$name/$1.tsv"); done
}

# prepare NAME FLAGS...: makes $work/NAME-bin the data of the steps that follow. The first of a
# language pair decides its vocabulary.
prepare() {
  local vocabulary=(--vocab-size "$pieces")
  from_base && vocabulary=(--vocab-from "$base")
  [[ ${first_bin:-} == "$work"/* ]] && vocabulary=(--vocab-from "$first_bin") || first_bin=$work/$1-bin
  bin=$work/$1-bin
  step "$bin" fairseq-ctx prepare "${languages[@]}" "${vocabulary[@]}" "${@:2}" --out "$bin"
}

# train NAME FLAGS... [-- FLAGS...]: leaves $work/NAME.pt, the average of the best checkpoints.
# The flags after -- are for the size `paper` alone.
train() {
  local name=$1 flags=() settings
  shift
  while [[ $# -gt 0 && $1 != -- ]]; do flags+=("$1"); shift; done
  [[ -e $work/$name.pt ]] && return
  if paper; then
    settings=("${schedule[@]}" --max-tokens $((batch / gpus)) --fp16 --distributed-world-size "$gpus")
    settings+=(--label-smoothing 0.1 --save-interval-updates "$checkpoints")
    flags+=("${@:2}")
  else
    smaller "${flags[*]}"
  fi
  step "$work/$name/trained" fairseq-train "$bin" "${task[@]}" --criterion ctx_cross_entropy \
    "${settings[@]}" --best-checkpoint-metric current_loss \
    --keep-best-checkpoints "$averaged" --keep-interval-updates 1 --no-epoch-checkpoints \
    --log-format simple --save-dir "$work/$name" "${flags[@]}"
  step "$work/$name.pt" fairseq-ctx average "$work/$name"/checkpoint.best_*.pt -o "$work/$name.pt"
}

# smaller FLAGS: sets $settings for a training with these flags at `small` or `smoke`.
smaller() {
  local count=$updates rate=0.0006 dropout=0 width=256 layers=3
  [[ $size == smoke ]] && width=32 layers=2
  [[ $1 == *"--freeze base"* ]] && rate=0.002
  settings=(--label-smoothing 0.1)
  if from_base; then # T5 had no label smoothing. LoRA stands in for training all of its weights.
    settings=(--batch-size 32)
    [[ $1 == *"--freeze base"* ]] || rate=0.003 settings+=(--lora-rank 8)
  elif [[ $1 != *--init-from* ]]; then
    count=$((6 * updates)) rate=0.004 dropout=0.1
    settings+=(--encoder-embed-dim "$width")
    if [[ $1 == *ctx_rnn* ]]; then
      settings+=(--encoder-ffn-embed-dim "$width")
    else
      settings+=(--encoder-ffn-embed-dim $((4 * width)) --encoder-layers "$layers" --decoder-layers "$layers")
      settings+=(--encoder-attention-heads 4 --decoder-attention-heads 4)
      settings+=(--encoder-normalize-before --decoder-normalize-before)
    fi
  fi
  settings+=(--dropout "$dropout" --optimizer ctx_muon --lr "$rate" --clip-norm 1 --max-tokens 4000)
  settings+=(--lr-scheduler polynomial_decay --warmup-updates $((count / 20 + 1)))
  settings+=(--total-num-update "$count" --max-update "$count" --save-interval-updates $((count / 2)))
  settings+=(--validate-interval 1000 --save-interval 1000)
}

# baseline NAME FLAGS...: trains a sentence-level Transformer, from nothing or from the base.
baseline() {
  local from=(--share-all-embeddings)
  from_base && from=(--init-from "$base")
  train "$1" --arch ctx_sentence "${from[@]}" "${@:2}"
}

# testing NAME TABLE...: makes these the test set of the steps that follow.
testing() {
  tested=$work/$1-test
  step "$tested.tsv" fairseq-ctx convert "${@:2}" "${languages[@]}" -o "$tested.tsv"
  step "$tested" fairseq-ctx prepare "${languages[@]}" --vocab-from "$bin" \
    --train "$tested.tsv" --valid "$tested.tsv" --test "$tested.tsv" --out "$tested"
}

# translate SYSTEM [MODEL [FLAGS...]]: writes $tested.SYSTEM. MODEL is by default $work/SYSTEM.pt.
translate() {
  [[ -e $tested.$1 || $planned == *" $tested.$1 "* ]] && return
  local search=(--beam "$beam")
  [[ $size == smoke ]] && search+=(--max-len-b 8)
  into "$tested.$1.log" fairseq-generate "$tested" "${task[@]}" --path "${2:-$work/$1.pt}" \
    "${search[@]}" --post-process sentencepiece "${@:3}"
  step "$tested.$1" fairseq-ctx merge "$tested.$1.log" -o "$tested.$1"
}

# table NAME COMMAND...: keeps what a fairseq-ctx command prints in $work/tables, and shows it.
table() {
  into "$work/tables/$1.txt" fairseq-ctx "${@:2}"
  [[ $dry ]] || { printf '\n== %s\n' "$1"; cat "$work/tables/$1.txt"; echo; }
}

# compare NAME SYSTEM... [-- FLAGS...]: a table of their scores on the test set, against the first.
compare() {
  local name=$1 systems=()
  shift
  while [[ $# -gt 0 && $1 != -- ]]; do
    translate "$1"
    systems+=("$1=$tested.$1")
    shift
  done
  table "$name" evaluate "$tested.tsv" "${systems[@]}" "${languages[@]}" "${@:2}"
}

# contrast NAME SET SYSTEM...: a table of each one's accuracy on a contrastive set.
contrast() {
  local system
  for system in "${@:3}"; do table "$1-$system" contrastive "$2" --model "$work/$system.pt"; done
}

# on_items NAME SYSTEM... [-- FLAGS...]: `compare`, on the sentences of the challenge set.
on_items() {
  local system tested=$work/items-test
  step "$tested.tsv" python "$root/examples/set_as_table.py" "$challenge" -o "$tested.tsv"
  for system in "${@:2}"; do
    [[ $system == -- ]] && break
    step "$tested.$system" fairseq-ctx generative "$challenge" --model "$work/$system.pt" \
      --beam "$beam" --write-translations "$tested.$system"
  done
  compare "$@"
}

# attention SYSTEM...: each one's heat maps for an item of the challenge set.
attention() {
  local system
  for system; do
    step "$work/tables/$system.png" fairseq-ctx analyse attention "$work/$system.pt" "$challenge" \
      -o "$work/tables/$system.png"
  done
}
