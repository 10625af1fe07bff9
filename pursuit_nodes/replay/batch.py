"""`pursuit replay` on many recordings: a folder for each, on every core or on a Dask cluster."""

import json
import os
from argparse import Namespace
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import cv2
from tqdm import tqdm

from pursuit_nodes.cli.table import table
from pursuit_nodes.errors import InputError
from pursuit_nodes.replay.files import NAMES, PREVIEW, SUMMARY
from pursuit_nodes.replay.job import ReplayOptions, replay
from pursuit_nodes.replay.workers import on_cluster, on_this_machine

GOOD = ("done", "already done")


@dataclass(frozen=True)
class Job:
    """Paths are absolute, since a cluster's workers run elsewhere."""

    source: Path
    out: Path
    options: ReplayOptions
    overwrite: bool

    def __call__(self) -> tuple[str, dict[str, Any]]:
        """The outcome in words, and the summary. A job that was cut off is simply run again."""
        earlier = _summary_in(self.out)
        cv2.setNumThreads(1)
        try:
            same = self.options.job(self.source).items() <= earlier.items()
            whole = all((self.out / name).exists() for name in NAMES if self.options.preview or name != PREVIEW)
            if same and whole and earlier["complete"] and not self.overwrite:
                return "already done", earlier
            summary = replay(str(self.source), self.out, self.options, self.overwrite or same)
        except (InputError, OSError) as error:
            return f"failed: {error}", {}
        return "done" if summary["complete"] else "interrupted", summary


def replay_many(arguments: Namespace, options: ReplayOptions) -> int:
    if arguments.out.exists() and not arguments.out.is_dir():
        raise InputError(f"{arguments.out} is a file; --out needs a folder")
    sources = list(dict.fromkeys(Path(name).expanduser().resolve() for name in arguments.inputs))
    folders = _folders(sources, arguments.out.resolve())
    jobs = [Job(source, folder, options, arguments.overwrite) for source, folder in zip(sources, folders, strict=True)]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    finished = (
        on_cluster(jobs, arguments.scheduler) if arguments.scheduler else on_this_machine(jobs, arguments.jobs or cores)
    )
    outcomes: dict[int, tuple[str, dict[str, Any]]] = {}
    try:
        with closing(finished):
            for index, result in tqdm(finished, total=len(jobs), unit="recording", leave=False, disable=None):
                outcomes[index] = (f"failed: {result!r}", {}) if isinstance(result, BaseException) else result
    finally:
        rows = [_row(job, *outcomes.get(index, ("interrupted", {}))) for index, job in enumerate(jobs)]
        if outcomes:
            print(table(["folder", "frames", "pursued", "in metres", "confident", "seconds", "outcome"], rows))
    return 0 if all(outcome in GOOD for outcome, _ in outcomes.values()) else 1


def _folders(sources: list[Path], out: Path) -> list[Path]:
    """Named after the recording; with a mark of its path if another recording has, or had, that name."""
    names = [source.name if source.is_dir() else source.stem for source in sources]
    counts, folders = Counter(names), []
    for source, name in zip(sources, names, strict=True):
        marked = out / f"{name}-{crc32(os.fsencode(source)):08x}"
        owner = _summary_in(out / name).get("input")
        plain = owner == str(source) or (owner is None and counts[name] == 1 and not marked.exists())
        folders.append(out / name if plain else marked)
    return folders


def _summary_in(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / SUMMARY).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


def _row(job: Job, outcome: str, summary: dict[str, Any]) -> list[str]:
    if not (frames := summary.get("frames")):
        return [job.out.name, *[""] * 5, outcome]
    pursued, depth = summary["pursuit"]["frames_in_state"].get("pursuing", 0), summary["depth"]
    shares = (pursued / frames, depth["metric_frames"] / frames, depth["confident_share"])
    return [job.out.name, str(frames), *(f"{share:.0%}" for share in shares), f"{summary['wall_s']:.1f}", outcome]
