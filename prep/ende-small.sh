#!/usr/bin/env bash
# Prepares the ende-small benchmark for fine-tuning, with a model's vocabulary.
#
#   bash prep/ende-small.sh DATA MODEL OUT [SHARE]
#
# The 7,800 pronoun-rich documents become a file of their own, pronouns.tsv, and the others
# ordinary.tsv, so that --file-weights can weight them. With a SHARE such as 20%, ordinary.tsv is a
# fixed sample of its documents. OUT/data-bin is the prepared folder.
set -euo pipefail
[[ $# -eq 3 || $# -eq 4 ]] || { echo "usage: $0 DATA MODEL OUT [SHARE]" >&2; exit 2; }
data=$1 model=$2 out=$3 share=${4:-}

[[ -d $out/data-bin ]] && exit
for name in train.tsv.gz valid.tsv test.tsv; do
  [[ -f $data/$name ]] || { echo "error: $data has no $name" >&2; exit 1; }
done
mkdir -p "$out"
trap 'rm -f "$out/pronouns.tsv" "$out/ordinary.tsv" "$out/sample.tsv"' EXIT

# Prints the header and the rows that are pronoun-rich (1) or not (0). Ids are train-NUMBER.
rows() { gzip -dc "$data/train.tsv.gz" | awk -v rich="$1" 'NR == 1 || (substr($1, 7) + 0 < 7800) == rich'; }
rows 1 > "$out/pronouns.tsv"
rows 0 > "$out/ordinary.tsv"
if [[ $share ]]; then
  fairseq-ctx sample "$out/ordinary.tsv" --size "$share" -o "$out/sample.tsv"
  mv "$out/sample.tsv" "$out/ordinary.tsv"
fi

fairseq-ctx prepare -s en -t de --vocab-from "$model" \
  --train "$out/pronouns.tsv" "$out/ordinary.tsv" \
  --valid "$data/valid.tsv" --test "$data/test.tsv" --out "$out/data-bin"
