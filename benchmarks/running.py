"""Single runs, grids on one and two workers, and the runner's own overhead."""

import time

from dialgym.experiments.axes import Grid
from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.comparison import compare
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import train

DIALGYM = ("-m", "dialgym")


def run(bench):
    single_runs(bench)
    commands(bench)
    for runs in (1000, 10_000):
        overhead(bench, runs)
    controls(bench)
    speed_up(bench)


def single_runs(bench):
    for agent, reward, env, usual in (
        ("lspi", "distance", "TownInfo-v0", 2300),
        ("gp-sarsa", "true", "Restaurants-v0", 1000),
    ):
        for dialogues in (usual, 10 * usual):
            spec = Run(env, agent, reward, dialogues=dialogues)
            name = f"`train`, {agent} on {reward}, {dialogues:,} dialogues"
            bench.time(name, lambda spec=spec: train(spec))


def commands(bench):
    saved, lspi = bench.scratch / "run", ("--agent", "lspi", "--reward", "distance")
    out = ("--out", saved, "--overwrite")
    bench.command("`dialgym train`, lspi", *DIALGYM, "train", "TownInfo-v0", *lspi, *out)
    bench.command("`dialgym evaluate`", *DIALGYM, "evaluate", saved)
    bench.command("`dialgym list`", *DIALGYM, "list")


def overhead(bench, runs):
    """All that a comparison spends outside its runs: keys, dealing, storing and the report."""
    grid = Grid("TownInfo-v0", ["handcrafted", "random"], "true", runs // 2, test_dialogues=100)
    folder = bench.scratch / f"quick-{runs}"
    start = time.perf_counter()
    compare(grid, folder, workers=1, controls=False)
    whole = time.perf_counter() - start
    inside = sum(result.seconds for result in Runner(folder).run(grid.runs()))
    name = f"`compare`, {runs:,} runs of {1000 * inside / runs:.1f} ms: overhead"
    bench.row(name, f"{1 - inside / whole:.1%}", aim="under 20%" if runs == 10_000 else "")
    bench.time(f"Reusing {runs:,} stored runs", lambda: Runner(folder).run(grid.runs()))


def controls(bench):
    grid = ("compare", "TownInfo-v0", "--agents", "lspi", "--rewards", "sparse,distance,bayesian")
    size = ("--rated", "50,200", "--seeds", 5, "--workers", 1)
    for flag in ("--no-controls", "--controls"):
        out = ("--out", bench.scratch / flag)
        name = f"`dialgym compare`, 30 quick runs, {flag}"
        bench.command(name, *DIALGYM, *grid, *size, flag, *out, repeat=False)


def speed_up(bench):
    """Whole processes, so that starting the workers and writing the report count too."""
    grid = ("compare", "Restaurants-v0", "--agents", "gp-sarsa", "--rewards", "true")
    size = ("--dialogues", 10_000, "--seeds", 32, "--no-controls")
    one, two = (
        bench.command(
            f"`dialgym compare`, 32 slow runs, --workers {workers}",
            *(*DIALGYM, *grid, *size, "--workers", workers, "--out", bench.scratch / str(workers)),
            repeat=False,
        )
        for workers in (1, 2)
    )
    aim = "1.7×" + (", missed" if one / two < 1.7 else "")
    bench.row("Two workers against one", "", ratio=f"{one / two:.2f}×", aim=aim)
