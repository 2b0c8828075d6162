"""What a release keeps of a run of `finetune`: its record of one step, contrasts and a verdict."""

from harness import ctx, write

from fairseq_ctx.context.contrast_lists import write_contrasts
from fairseq_ctx.context.contrasts import Contrast
from fairseq_ctx.recipes.steps import Steps

CONTRASTS = [Contrast("it", ("er", "sie", "es"), {"sie": ("she", "they")})]
MODEL = "run/checkpoint_best.pt"
_OUTPUTS = {"contrasts": ["contrasts.json"]}


def steps_in(folder):
    return Steps(folder, _OUTPUTS, "report", dry_run=False)


def contrasts_step(steps, work):
    return steps.value("contrasts", ["en", "de", steps.folder / "data-bin"], work)


def record_run(folder):
    def write():
        write_contrasts(folder / "contrasts.json", CONTRASTS)
        return len(CONTRASTS)

    folder.mkdir()
    steps = steps_in(folder)
    contrasts_step(steps, write)
    steps.set_model(folder / MODEL)


def write_verdict(path, scratch):
    """The verdict on a context model that gets more sentences right than any of its rivals."""
    right, wrong = "Sie steht auf dem Tisch .\n", "Es ist auf dem Tisch .\n"
    rows = "".join(f"{line // 4}\tIt is on the table.\t{right}" for line in range(200))
    table = write(scratch / "test.tsv", f"doc\tsource\ttarget\n{rows}")
    (scratch / "context").mkdir()
    errors = {"base": 100, "control": 80, "context/translations.txt": 20}
    errors |= {"context/translations.none.txt": 90, "context/translations.shuffled.txt": 110}
    for name, count in errors.items():
        write(scratch / name, wrong * count + right * (200 - count))
    systems = (f"{name}={scratch / name}" for name in ("base", "control", "context"))
    outputs = "-o", scratch / "report.html", "--verdict", path
    assert ctx("report", *systems, "--control control --references", table, *outputs).status == 0
