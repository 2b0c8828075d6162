#!/usr/bin/env bash
# The chat experiments of Lopes et al., on public chats: speaker tags, and a cache per speaker.

# shellcheck source=examples/lopes.sh
source "$(dirname "$0")/../lopes.sh"
small_updates=80
start "$@"

# chats VALID TEST: Table 8 for the present pair, and the sheet for the raters of Table 9.
chats() {
  prepare chat --train "$work/chat/train.tsv" --valid "$1"
  testing chat "$2"
  local from=(--init-from "$work/baseline.pt") own=(--context-speakers own) systems=(baseline)
  train baseline --arch ctx_sentence --init-from "$work/pretrained.pt"
  for targets in 0 1; do
    name=2-to-$((targets + 1))
    train "$name-both" --arch ctx_concat --target-context $targets "${from[@]}" --speaker-tags
    train "$name-own" --arch ctx_concat --target-context $targets "${from[@]}" "${own[@]}"
    systems+=("$name"-{both,own})
  done
  for unit in subword word; do
    added cache-$unit-joint baseline ctx_cache --cache-unit $unit --cache-fusion joint
    added cache-$unit-own baseline ctx_cache --cache-unit $unit "${own[@]}"
    systems+=(cache-"$unit"-{joint,own})
  done
  for order in own-first other-first; do # Section 6.3.
    added cache-$order baseline ctx_cache --cache-fusion $order
    systems+=("cache-$order")
  done
  added multisource baseline ctx_multisource --speaker-tags
  added star-both baseline ctx_docstar --speaker-tags
  added star-own baseline ctx_docstar "${own[@]}"
  for name in star-{both,own}; do translate "$name-gold" "$work/$name.pt" --target-context-from gold; done
  compare table-8 "${systems[@]}" multisource star-{both,own}{-gold,}
  step "$work/tables/raters.csv" fairseq-ctx rating-sheet "$tested.tsv" "baseline=$tested.baseline" \
    "cache=$tested.cache-word-own" "star=$tested.star-own-gold" --sentences 200 -o "$work/tables/raters.csv"
}

parallel chat --corpus bcontrast
parallel opensubtitles --sample 18000000
pretrain opensubtitles
chats "$work"/chat/{valid,test}.tsv

# WMT24's test chats have no references, so half of its validation chats stand in for them.
for language in pt fr; do
  paper || [[ $size == small && $language == pt ]] || continue
  pair en $language
  parallel chat --corpus wmt24
  if paper; then
    [[ $language == fr ]] && pairs=20000000 || pairs=5000000
    parallel opensubtitles --sample "$pairs"
    pretrain opensubtitles
  else
    pretrain chat
  fi
  step "$work/held-out" fairseq-ctx split "$work/chat/valid.tsv" --test 50% --out "$work/held-out"
  chats "$work/held-out/train.tsv" "$work/held-out/test.tsv"
done
