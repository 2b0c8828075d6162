"""MQM from raters' error tables (Lopes et al. 2020, section 6.4)."""

from sacrebleu.metrics import BLEU

from fairseq_ctx.metrics.ratings import WEIGHTS, Ratings


def mqm(ratings: Ratings) -> dict[str, float]:
    """The score, and the counts behind it. A segment's raters are averaged."""
    segments = ratings.values()
    errors = {kind: sum(s.errors[kind] / len(s.raters) for s in segments) for kind in WEIGHTS}
    words = sum(len(segment.source.split()) for segment in segments)
    penalty = sum(WEIGHTS[kind] * count for kind, count in errors.items())
    score = 100 - 100 * penalty / (words or 1)
    return {"mqm": score, **errors, "words": words, "segments": len(segments)}


def bleu_against(ratings: Ratings, reference: Ratings) -> tuple[float, str] | None:
    """BLEU and its signature, on the segments that both have."""
    shared = [place for place in ratings if place in reference]
    if not shared:
        return None
    scorer = BLEU(references=[[reference[place].target for place in shared]])
    score = scorer.corpus_score([ratings[place].target for place in shared], None).score
    return score, str(scorer.get_signature())
