"""A part imports only the parts before it."""

import re

from harness import ROOT

from fairseq_ctx.cli.main import COMMANDS, build_parser

ORDER = [
    *("counts", "errors", "extras", "files", "progress"),
    *("corpus", "annotate", "challenge", "metrics"),
    *("compat", "kernels", "data", "modules", "models", "criterions", "optim", "decoding"),
    *("tasks", "api", "extend", "analysis", "cli"),
]


def test_imports_run_one_way():
    package = ROOT / "fairseq_ctx"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        part = path.relative_to(package).parts[0].removesuffix(".py")
        for imported in re.findall(r"from fairseq_ctx\.(\w+)", path.read_text()):
            assert ORDER.index(imported) <= ORDER.index(part), f"{path} imports {imported}"


def test_every_command_is_offered_and_has_its_help():
    modules = (path for path in (ROOT / "fairseq_ctx/cli").glob("*.py"))
    written = {p.stem for p in modules if re.search("^def configure", p.read_text(), re.MULTILINE)}
    assert written == {name.replace("-", "_") for name in COMMANDS}
    assert all(f"\n  {name} " in build_parser().format_help() for name in COMMANDS)
