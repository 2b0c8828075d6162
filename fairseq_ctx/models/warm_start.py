"""`--init-from` and `--freeze`."""

import torch

from fairseq_ctx.data.vocabulary import EOS
from fairseq_ctx.data.window import MASK
from fairseq_ctx.errors import InputError
from fairseq_ctx.models.transformer import ContextTransformer, is_context_weight


@torch.no_grad()
def warm_start(model: ContextTransformer, base: ContextTransformer) -> None:
    """Copies every weight of `base`, and starts the others from them."""
    weights = base.state_dict()
    if lost := sorted(weights.keys() - model.state_dict().keys()):
        raise InputError(
            f"--init-from is a {base.args.arch} model, and this one has no place for its {lost[0]}"
        )
    load = torch.nn.Module.load_state_dict  # fairseq's own would take this for an old checkpoint.
    load(model, weights, strict=False)
    # A separator or marker does the job of EOS, which ends a source and starts a target.
    for symbols, table in (
        (model.encoder.context_symbols, model.encoder.embed_tokens),
        (model.decoder.context_symbols, model.decoder.embed_tokens),
        (model.decoder.context_outputs, model.decoder.output_projection),
    ):
        for name, vector in symbols.items():
            if name != MASK:
                vector.add_(table.weight[EOS])
    model.start_context_parts()
    load(model, weights, strict=False)  # Context weights that the base has trained take priority.


def freeze(model: ContextTransformer, what: str) -> None:
    """Stops the training of all base weights, or of the base's embedding tables."""
    for name, weight in model.named_parameters():
        is_table = getattr(weight, "param_group", None) == "embedding"
        if not is_context_weight(name) and (what == "base" or is_table):
            weight.requires_grad_(False)
    if not any(weight.requires_grad for weight in model.parameters()):
        raise InputError(f"--freeze {what} leaves nothing of {model.args.arch} to train")
