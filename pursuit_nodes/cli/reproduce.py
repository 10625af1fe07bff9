"""`pursuit reproduce`"""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from pursuit_nodes.cli.table import table
from pursuit_nodes.evaluation.tracking import tracking_sequences
from pursuit_nodes.recordings.output_folder import OutputFolder
from pursuit_nodes.training.devices import check_device
from pursuit_nodes.training.reproduce import depth, pursuit
from pursuit_nodes.training.reproduce.pursuit_chases import chase_in, labelled_chase
from pursuit_nodes.training.reproduce.report import Report, Setup

PAPERS = {"pursuit": pursuit, "depth": depth}
VERDICTS = {True: "holds", False: "DOES NOT HOLD", None: "not tested"}


def main(arguments: Namespace) -> None:
    paper, experiments = arguments.paper, PAPERS[arguments.paper]
    pictures = {name: f"{paper}_{name}.png" for name in experiments.FIGURES}
    inputs, resumed = [arguments.photos, *arguments.videos], f"checkpoints/reproduce_{paper}"
    if paper == "pursuit":
        inputs += tracking_sequences(arguments.sequences)
        inputs += [arguments.held_out, *(video for video, _ in arguments.follow)]
    names = [f"{paper}.txt", f"{paper}.json", *pictures.values()]
    output = OutputFolder(arguments.out, names, arguments.overwrite, inputs, [resumed])
    check_device(arguments.device)
    effort = experiments.QUICK_EFFORT if arguments.quick else arguments.effort
    checkpoints = output.path / resumed
    setup = Setup(checkpoints, arguments.seed, effort, arguments.device, arguments.photos, tuple(arguments.videos))
    with output.named_in_errors():
        report = _reproduce_pursuit(setup, arguments) if paper == "pursuit" else depth.reproduce(setup)
        text = _as_text(report, setup)
        print(text)
        folder = output.prepare()
        (folder / f"{paper}.txt").write_text(text, encoding="utf-8")
        (folder / f"{paper}.json").write_text(_as_json(report, setup), encoding="utf-8")
        for name, figure in report.figures.items():
            figure.savefig(folder / pictures[name])
    print(f"Written to {folder}")


def _reproduce_pursuit(setup: Setup, arguments: Namespace) -> Report:
    labelled = map(labelled_chase, tracking_sequences(arguments.sequences))
    chosen = [chase_in(video, pixel, video.resolve().name) for video, pixel in arguments.follow]
    return pursuit.reproduce(setup, arguments.held_out, [*labelled, *chosen])


def _as_text(report: Report, setup: Setup) -> str:
    parts = ["\n".join([f"Seed {setup.seed}, with {setup.effort:g} of the full data and training.", *report.notes])]
    for title, rows in report.tables.items():
        if rows:
            parts.append(f"{title}\n{table(list(rows[0]), [list(map(_cell, row.values())) for row in rows])}")
    for claim in report.claims:
        parts.append(f"{claim.published}: {VERDICTS[claim.holds]}\n  test: {claim.test}\n  ours: {claim.ours}")
    return "\n\n".join(parts) + "\n"


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _as_json(report: Report, setup: Setup) -> str:
    claims = list(map(asdict, report.claims))
    content = {"setup": asdict(setup), "notes": report.notes, "tables": report.tables, "claims": claims}
    return json.dumps(content, indent=2, default=str) + "\n"
