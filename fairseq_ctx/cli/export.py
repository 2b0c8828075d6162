"""Export a sentence-level or concatenation model to CTranslate2, which needs no PyTorch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_ctx.cli.arguments import add_model_options, import_plugin, require_models
from fairseq_ctx.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a checkpoint, or a stock Transformer's folder"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write"
    )
    parser.add_argument(
        "--precision",
        choices=["float32", "int8"],
        default="float32",
        help="of the weights and their products (default: %(default)s)",
    )
    add_model_options(parser)


def run(args: Namespace) -> None:
    from fairseq_ctx.data.exported import foreign_files

    folder = args.output
    require_models([args.model])
    if files := [path for path in (folder, *folder.parents) if path.is_file()]:
        raise InputError(f"{files[0]} is a file; name a folder to write")
    if folder.is_dir() and (lost := foreign_files(folder)):
        raise InputError(f"{folder} holds {lost[0].name}, which would be lost; name a new folder")
    import_plugin(args)
    from fairseq_ctx.models.checkpoint import SavedModel, find_checkpoint
    from fairseq_ctx.models.export import export

    path = find_checkpoint(args.model)
    saved = SavedModel.open(path, data=args.model_data, trust=args.trust_checkpoint)
    export(saved, folder, args.precision)
