"""Coreference by asking an instruction-tuned encoder-decoder which noun is meant."""

from fairseq_ctx.annotate.coreference import Mention, Passage, candidates, is_single_noun
from fairseq_ctx.annotate.parsing import Word
from fairseq_ctx.annotate.pleonastic import is_pleonastic
from fairseq_ctx.errors import InputError
from fairseq_ctx.extras import require

_PENALTY = 1.0  # For each sentence of distance, which the model itself hardly weighs.


class LanguageModel:
    """Takes the candidate that the model finds the likeliest answer, preferring near ones."""

    def __init__(self, model: str) -> None:
        transformers = require("transformers", "coreference by a language model")
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(model)
            self._model = transformers.AutoModelForSeq2SeqLM.from_pretrained(model).eval()
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot load {model} as an encoder-decoder model: {cause}") from None

    def antecedent(self, passage: Passage, pronoun: Word) -> Mention | None:
        sentences = passage.sentences
        if is_pleonastic(sentences[-1], pronoun):
            return None
        answers = {  # Of equal phrases, the nearest stays.
            sentences[-1 - mention.distance].phrase(mention.word): mention
            for mention in candidates(sentences, pronoun)
        }
        if not answers:
            return None
        *earlier, last = (sentence.text for sentence in sentences)
        text = " ".join([*earlier, f"{last[: pronoun.start]}_{last[pronoun.end :]}"])
        options = "".join(f"\n- {answer}" for answer in answers)
        question = f"{text}\n\nWhat does the _ refer to?\nOPTIONS:{options}"
        scores = zip(self._scores(question, list(answers)), answers.values(), strict=True)
        _, chosen = max(scores, key=lambda scored: scored[0] - _PENALTY * scored[1].distance)
        return chosen if is_single_noun(passage, chosen) else None

    def _scores(self, question: str, answers: list[str]) -> list[float]:
        """Each answer's mean log-probability per token."""
        if len(answers) == 1:
            return [0.0]
        import torch

        asked = self._tokenizer(question, return_tensors="pt").input_ids
        given = self._tokenizer(answers, return_tensors="pt", padding=True)
        with torch.inference_mode():
            states = self._model.get_encoder()(input_ids=asked).last_hidden_state
            logits = self._model(
                encoder_outputs=(states.expand(len(answers), -1, -1),), labels=given.input_ids
            ).logits
        chosen = logits.log_softmax(-1).gather(-1, given.input_ids[..., None])[..., 0]
        means = (chosen * given.attention_mask).sum(1) / given.attention_mask.sum(1)
        return means.tolist()
