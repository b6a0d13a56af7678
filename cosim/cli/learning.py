"""`cosim dataset`, `cosim train` and `cosim evaluate`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from cosim.cli.study import Scheduler, Workers
from cosim.cli.terminal import Settings, progress_bar, show
from scenarios.errors import InputError
from scenarios.files import from_home

Dataset = Annotated[Path, Argument(help="A folder written by `cosim dataset`.")]


def dataset(
    sources: Annotated[list[str], Argument(help="A study file or a shipped study; or one or more snapshot files.")],
    out: Annotated[Path, Option(help="The dataset's folder.")] = Path("results/dataset"),
    workers: Workers = None,
    scheduler: Scheduler = None,
    check: Annotated[int, Option(min=0, help="How many labels to cross-check with the MILP.")] = 40,
    settings: Settings = None,
) -> None:
    """Label snapshots with optimal routings, for training. The same command resumes a stopped build."""
    from cosim.learning.dataset import from_files, from_study
    from cosim.learning.manifest import describe
    from scenarios.load import parse_setting

    files = [from_home(source) for source in sources]
    studies = [file.suffix.lower() == ".toml" or not (file.suffix or file.is_file()) for file in files]
    if studies == [True]:
        with progress_bar("runs") as progress:
            overrides = dict(map(parse_setting, settings or []))
            built = from_study(
                sources[0], out, overrides, workers=workers, scheduler=scheduler, check=check, progress=progress
            )
    elif any(studies):
        raise InputError("give either one study, or snapshot files only")
    elif settings or workers or scheduler:
        raise InputError("--set, --workers and --scheduler apply to a study, not to snapshot files; remove them")
    else:
        built = from_files(files, out, check=check)
    show(describe(built))


def train(
    dataset: Dataset,
    out: Annotated[Path, Option(help="The folder for weights, curves and checkpoint.")] = Path("results/training"),
    epochs: Annotated[int, Option(min=1, help="The most passes over the training split.")] = 200,
    patience: Annotated[int, Option(min=1, help="Stop this many epochs after the least validation loss.")] = 10,
    features: Annotated[Literal["papers", "hops", "loads"], Option(case_sensitive=False)] = "loads",
    width: Annotated[int, Option(min=2, max=2048)] = 256,
    layers: Annotated[int, Option(min=1, max=16)] = 3,
    batch_size: Annotated[int, Option(min=1, max=4096, help="Snapshots for each step.")] = 64,
    learning_rate: Annotated[float, Option(min=1e-8, max=1)] = 1e-3,
    dropout: Annotated[float, Option(min=0, max=0.95)] = 0.3,
    share: Annotated[float, Option(min=1e-6, max=1, help="Use only this share of the runs.")] = 1.0,
    leave_out: Annotated[list[str] | None, Option(metavar="DISTRICT", help="Never see it. May be repeated.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31)] = 1,
    device: Annotated[Literal["cpu", "cuda"], Option(case_sensitive=False)] = "cpu",
) -> None:
    """Train the GINE network, and print the path of its weights. The same command resumes a stopped run."""
    if not (find_spec("torch") and find_spec("torch_geometric")):
        raise InputError("training needs PyTorch and PyTorch Geometric; run: pip install 'v2x-cosim[train]'")
    # OpenMP reads this as PyTorch loads. Its threads otherwise spin as they wait, and on shared cores starve.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from cosim.learning.train import Recipe, train

    recipe = Recipe(
        features=features,
        width=width,
        layers=layers,
        batch_size=batch_size,
        learning_rate=learning_rate,
        dropout=dropout,
        seed=seed,
        share=share,
        leave_out=tuple(leave_out or ()),
    )
    with progress_bar("snapshots of this epoch") as progress:
        weights = train(dataset, out, recipe, epochs=epochs, patience=patience, device=device, progress=progress)
    show(weights)


def evaluate(
    dataset: Dataset,
    weights: Annotated[Path | None, Option(help="A weights file; by default the shipped one.")] = None,
    out: Annotated[Path, Option(help="A new folder for the tables and the plot.")] = Path("results/evaluation"),
    split: Annotated[Literal["train", "validation", "test"], Option(case_sensitive=False)] = "test",
    agents: Annotated[str, Option(metavar="A,B")] = "shortest-hop,greedy,gine,gine-repair,gp-milp",
    sample: Annotated[int, Option(min=1, help="The most snapshots of each regime, evenly spaced.")] = 500,
) -> None:
    """Measure weights on a dataset: agreement link by link, and each agent's share of the optimum and latency."""
    from agents.gine.scorer import Scorer
    from cosim.learning.evaluate import evaluate, make_agents
    from cosim.learning.files import claimed
    from cosim.learning.manifest import in_split, read_manifest

    entries = in_split(read_manifest(dataset).shards, split, dataset)
    try:
        scorer = Scorer(weights)
    except ValueError as error:
        raise InputError(str(error)) from None
    made = make_agents(agents.split(","), weights)
    with claimed(out, "is not empty"):
        evaluation = evaluate(dataset, entries, scorer, made, sample)
        evaluation.save(out)
    for table in (evaluation.thresholds(), evaluation.agents):
        show(table.to_string(index=False, float_format="{:.4f}".format) + "\n")
    show(f"Served and reached are shares of the optimum. The full sweep and the plot are in {out}")
    if evaluation.failed:
        raise Exit(1)
