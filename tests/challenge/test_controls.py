from fairseq_ctx import ContrastiveItem
from fairseq_ctx.challenge.controls import with_shuffled_context


def test_shuffling_moves_both_sides_together_and_never_leaves_a_context_in_place():
    items = [
        ContrastiveItem(
            source="s", candidates=["c"], source_context=[k], target_context=[k.upper()]
        )
        for k in "aaabcdd"
    ]
    for seed in range(20):
        shuffled = with_shuffled_context(items, seed)
        assert shuffled == with_shuffled_context(items, seed)
        for item, other in zip(items, shuffled, strict=True):
            assert other.source_context[0] != item.source_context[0]
            assert other.target_context[0] == other.source_context[0].upper()
