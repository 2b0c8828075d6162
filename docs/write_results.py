"""Writes results.md, its plot and performance.md, from their templates and the result files."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parent
RESULTS = DOCS.parent / "examples/ende-small/results"
PRETRAINED_RESULTS = DOCS.parent / "examples/open/results"
BENCHMARKS = DOCS.parent / "benchmarks/results"
MODELS = ("t5-small", "t5-small-ende", "t5-base", "t5-base-ende")
PAGES = ("results", "performance")

# Where a system's label stands in the plot: its offset in points, and its alignment.
LEFT = (-7, -3), "right"
RIGHT = (7, -3), "left"
ABOVE = (0, 16), "center"
BELOW = (0, -24), "center"
# The plot leaves out a method's other forms, which would hide each other.
PLOTTED = {
    "ctx_sentence": LEFT,
    "2-to-1": RIGHT,
    "2-to-2": RIGHT,
    "2-to-2.anchored": LEFT,
    "ctx_gated": BELOW,
    "ctx_domemb": ABOVE,
    "ctx_pool": ABOVE,
    "ctx_joint": ABOVE,
    "ctx_multisource": RIGHT,
    "ctx_cache": RIGHT,
    "ctx_docstar-distance": LEFT,
}


def read(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))


def read_pretrained(name: str) -> Any:
    return json.loads((PRETRAINED_RESULTS / f"{name}.json").read_text(encoding="utf-8"))


def read_models() -> dict[str, Any]:
    """The results of each base and adapter."""
    return {name: read_pretrained(name) for name in MODELS}


def read_methods() -> dict[str, Any]:
    """The result of each system that compare.py has measured."""
    paths = sorted((PRETRAINED_RESULTS / "methods").glob("*.json"))
    return {path.stem: read_pretrained(f"methods/{path.stem}") for path in paths}


def read_benchmark(name: str) -> Any:
    return json.loads((BENCHMARKS / f"{name}.json").read_text(encoding="utf-8"))


def read_search_times() -> dict[str, float]:
    """Each compared system's time of search, over that of ctx_sentence in the same run."""
    runs = (read_benchmark(name)["models"] for name in ("methods", "methods.more"))
    return {
        name: system["seconds"] / run["ctx_sentence"]["seconds"]
        for run in runs
        for name, system in run.items()
    }


def read_printed(path: str) -> dict[str, list[str]]:
    """The cells after each row's name, in the tables that a command of `fairseq-ctx` has printed.

    `path` is within examples/. Of two rows with one name, the first counts.
    """
    lines = (DOCS.parent / "examples" / path).read_text(encoding="utf-8").splitlines()
    rows = [re.split(r" {2,}", line.replace("%", "")) for line in reversed(lines)]
    return {name: cells for name, *cells in rows if name and cells}


def matching(results: dict[str, Any], pattern: str) -> list[Any]:
    return [result for name, result in results.items() if re.fullmatch(pattern, name)]


def page(name: str = "results") -> str:
    """The text of one of `PAGES`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(DOCS),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "percent": lambda share, digits=1: f"{100 * share:.{digits}f}",
        "fixed": lambda number, digits=2: f"{number:.{digits}f}",
        "thousands": lambda number: f"{number:,}",
        "matching": matching,
    }
    template = environment.get_template(f"{name}.md.jinja")
    return template.render(
        read=read,
        read_pretrained=read_pretrained,
        read_models=read_models,
        read_methods=read_methods,
        read_search_times=read_search_times,
        read_printed=read_printed,
        read_benchmark=read_benchmark,
    )


def plot(results: dict[str, Any], search_times: dict[str, float]) -> Figure:
    """Accuracy on ContraPro, with its interval and its control, against the time of search."""
    times = [search_times[name] for name in PLOTTED]
    tallies = [results[name]["contrapro"] for name in PLOTTED]
    controls = [results[name].get("contrapro.shuffled", {"accuracy": np.nan}) for name in PLOTTED]
    true = 100 * np.array([tally["accuracy"] for tally in tallies])
    shuffled = 100 * np.array([tally["accuracy"] for tally in controls])
    spread = abs(100 * np.array([tally["interval"] for tally in tallies]).T - true)

    figure = Figure((7.2, 4), layout="constrained")
    axes = figure.subplots()
    axes.vlines(times, shuffled, true, colors="0.7", linestyles=":")
    axes.errorbar(times, true, spread, fmt="o", label="true context, with its interval")
    axes.plot(times, shuffled, "x", color="C1", zorder=3, label="shuffled context")
    for name, time, accuracy in zip(PLOTTED, times, true, strict=True):
        offset, side = PLOTTED[name]
        axes.annotate(name, (time, accuracy), offset, textcoords="offset points", size=9, ha=side)
    axes.set(xlabel="time of search, over that of ctx_sentence", ylabel="ContraPro, %")
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 4, 8], ["1", "2", "4", "8"])
    axes.minorticks_off()
    axes.margins(x=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    return figure


if __name__ == "__main__":
    for page_name in PAGES:
        (DOCS / f"{page_name}.md").write_text(page(page_name), encoding="utf-8")
    plot(read_methods(), read_search_times()).savefig(DOCS / "results.png", dpi=130)
