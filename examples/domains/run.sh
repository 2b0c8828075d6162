#!/usr/bin/env bash
# Chapter 4 of the thesis: pooled context for domains without data, and for adaptation.

# shellcheck source=examples/recipe.sh
source "$(dirname "$0")/../recipe.sh"
small_updates=80
start "$@"

known=(europarl news-commentary opensubtitles)
parallel europarl
parallel news-commentary
parallel opensubtitles --sample 10%
parallel iwslt --valid tst2012 --test tst2013
if paper; then
  parallel rapid
  parallel ubuntu
  parallel pattr --sample 10%
  known+=(rapid ubuntu) unseen=(iwslt pattr) adapted=(iwslt pattr)
else
  parallel chat
  unseen=(iwslt chat) adapted=(chat)
fi
tables valid "${known[@]}"
valid=("${tables[@]}")
tables train "${known[@]}"
training=("${tables[@]}")
prepare known --train "${training[@]}" --valid "${valid[@]}"
tables test "${known[@]}" "${unseen[@]}"
testing all "${tables[@]}"

baseline sentence
context() { train "$1" --init-from "$work/sentence.pt" "${@:2}"; }
context tags --arch ctx_sentence --domain-tags
for pooling in max avg; do
  context domemb-$pooling --arch ctx_domemb --context-pooling $pooling "${init[@]}"
  context pool-$pooling --arch ctx_pool --context-pooling $pooling "${init[@]}"
done
translate tags-gold "$work/tags.pt" --domain-from gold
compare tables-2-and-3 sentence tags{,-gold} {domemb,pool}-{max,avg}

for sentences in 1 5; do
  context domemb-$sentences --arch ctx_domemb --source-context $sentences "${init[@]}"
done
compare table-4 sentence domemb-{1,5,avg}
compare table-4-against-1 domemb-{1,5,avg}
compare table-4-against-5 domemb-{5,avg}

context gated-5 --arch ctx_gated --source-context 5 "${init[@]}"
context concat-5 --arch ctx_concat --source-context 5 --target-context 0
compare table-5 sentence {gated,concat,domemb}-5

compare table-6 sentence domemb-avg -- --metrics domain-f1 "${training[@]/#/--align-with=}"
table table-9 analyse domains "$work/domemb-avg.pt" "$tested.tsv" --beam "$beam"

# Tables 7 and 8: training goes on in one domain, and the result joins the model that it came from.
for domain in "${adapted[@]}"; do
  prepare "$domain" --train "$work/$domain/train.tsv" --valid "$work/$domain/valid.tsv"
  for system in sentence:ctx_sentence domemb-avg:ctx_domemb; do
    name=${system%:*}
    train "$name-$domain" --arch "${system#*:}" --init-from "$work/$name.pt" -- --lr 0.00001
    translate "$name-$domain-ensemble" "$work/$name.pt:$work/$name-$domain.pt"
  done
  compare "adapted-to-$domain" {sentence,domemb-avg}-"$domain"
  compare "ensembles-with-$domain" {sentence,domemb-avg}-"$domain"-ensemble
done

# Appendix C: the same on the development sets.
for domain in "${adapted[@]}"; do
  testing "$domain-valid" "$work/$domain/valid.tsv"
  compare "table-13-$domain" {sentence,domemb-avg}-"$domain"
done
testing valid "${valid[@]}"
translate tags "" --domain-from gold
compare tables-11-and-12 sentence tags {domemb,pool}-{max,avg} domemb-{1,5} {gated,concat}-5
