import shlex
from collections import UserString

import pytest
from fairseq import options
from harness import ROOT, run
from served import run_served

from fairseq_ctx.cli.main import build_parser

RECIPES = [
    "oracles",
    "curriculum",
    "domains",
    "local-and-global",
    "contracat",
    "comparison",
    "chat",
]


def script(recipe):
    return ROOT / "examples" / recipe / "run.sh"


def parse(words):
    program, *arguments = words[: words.index(">")] if ">" in words else words
    if program == "fairseq-ctx":
        build_parser(arguments[:1]).parse_args(arguments)
    elif program == "fairseq-train":
        options.parse_args_and_arch(options.get_training_parser(), arguments)
    elif program == "fairseq-generate":
        options.parse_args_and_arch(options.get_generation_parser(), arguments)
    elif program == "bash":  # A script checks the options that come before --help.
        checked = run("bash", *map(UserString, arguments), "--help", cwd=ROOT)
        assert checked.status == 0, checked.err
    else:
        assert program in ("mkdir", "echo", "python")


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_command_at_the_paper_s_size_parses(recipe, tmp_path):
    result = run("bash", script(recipe), "paper --dry-run --out", tmp_path / "a b", cwd=ROOT)
    assert result.status == 0, result.err
    commands = list(map(shlex.split, result.out.splitlines()))
    assert {"bash", "fairseq-train", "fairseq-generate"} <= {words[0] for words in commands}
    for words in commands:
        parse(words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("recipe", sorted(set(RECIPES) - {"comparison"}))
def test_at_the_small_size_german_starts_from_the_base_and_never_trains_it_whole(recipe, tmp_path):
    result = run("bash", script(recipe), "small --dry-run --base mine --out", tmp_path, cwd=ROOT)
    assert result.status == 0, result.err
    german = [line for line in result.out.splitlines() if line.startswith("fairseq-train")]
    german = [line for line in german if "/en-de/" in line and "ctx_rnn" not in line]
    assert "--init-from mine" in german[0]
    for line in german:
        assert ("--lora-rank 8" in line) != ("--freeze" in line), line


@pytest.mark.parametrize(
    "recipe",
    [
        name if name == "contracat" else pytest.param(name, marks=pytest.mark.slow)
        for name in RECIPES
    ],
)
def test_a_recipe_reaches_its_tables_and_repeats_no_finished_step(recipe, tmp_path):
    command = "bash", script(recipe), "smoke", "--out", tmp_path
    result, _ = run_served(*command)
    assert result.status == 0, result.err
    tables = sorted(tmp_path.glob("en-de/tables/*.txt"))
    assert tables and all("|" in table.read_text() for table in tables)  # A signature.
    lost = tables[0].read_text()
    tables[0].unlink()
    assert len(run(*command, "--dry-run").out.splitlines()) == 1
    result, commands = run_served(*command)
    assert (result.status, len(commands), tables[0].read_text()) == (0, 1, lost)


def test_a_recipe_refuses_what_it_cannot_do(tmp_path):
    recipe = "bash", script("chat")
    assert run(*recipe, "small --out", tmp_path).refused("small needs --data")
    assert run(*recipe, "smoke --gpus none").refused("--gpus is none")
    assert run(*recipe, "smoke --base other").refused("--base is for the size small")
    assert run(*recipe, "smoke --dryrun").refused("no option --dryrun")
    assert run(*recipe, "large").status == 2
