"""`pursuit replay`"""

import sys
from argparse import Namespace
from contextlib import closing
from typing import Any

from tqdm import tqdm

from pursuit_nodes.cli.chosen_settings import chosen_settings
from pursuit_nodes.cli.table import table
from pursuit_nodes.errors import InputError
from pursuit_nodes.replay.batch import Job, plan_jobs
from pursuit_nodes.replay.job import replay
from pursuit_nodes.replay.options import ReplayOptions
from pursuit_nodes.replay.workers import on_cluster, on_this_machine


def main(arguments: Namespace) -> int:
    start, end, only = arguments.start, arguments.end, arguments.only
    if only == "depth" and arguments.target:
        raise InputError("--only depth follows no --target; leave out one of the two")
    poses, params = (path and path.resolve() for path in (arguments.poses, arguments.params))
    values, topics, preview = chosen_settings(arguments), dict(arguments.topic), not arguments.no_preview
    options = ReplayOptions(values, arguments.target, topics, poses, arguments.fps, preview, params, start, end, only)
    if len(arguments.inputs) > 1 or arguments.scheduler:
        jobs = plan_jobs(arguments.inputs, arguments.out, options, arguments.overwrite)
        return _replay_many(jobs, arguments.jobs, arguments.scheduler)
    summary = replay(arguments.inputs[0], arguments.out, options, arguments.overwrite, alone=True)
    _report(summary, arguments)
    if not summary["complete"]:
        print("note: interrupted; the files hold the frames up to there", file=sys.stderr)
        raise KeyboardInterrupt
    return 0


def _report(summary: dict[str, Any], arguments: Namespace) -> None:
    print("Read " + ", ".join(f"{topic} from {source}" for topic, source in summary["topics"].items()))
    notes, lines = list(summary["remarks"]), [f"{summary['frames']} frames in {summary['wall_s']:.1f} s."]
    if pursuit := summary.get("pursuit"):
        if set(pursuit["frames_in_state"]) == {"idle"}:
            cause = "nothing was seen to move by itself" if arguments.target else "no --target was given"
            cause = "no target was found or could be followed" if _had_a_choice(summary, arguments) else cause
            notes.append(f"nothing was pursued: {cause}")
        losses = f" ({_counted(pursuit['frames_by_loss'])})" * bool(pursuit["frames_by_loss"])
        lines.append(f"Pursuit: {_counted(pursuit['frames_in_state'])}{losses}.")
    if depth := summary.get("depth"):
        kinds, way = f"{depth['metric_frames']} in metres, {depth['relative_frames']} relative", summary["trajectory"]
        lines.append(f"Depth: {kinds}; {depth['confident_share']:.0%} of the pixels sure.")
        length = f"{way['length']:.1f} m" if way["metric"] else "not in metres, which take --poses or --set speed="
        lines.append(f"Trajectory: {way['poses']} poses, {length}. Map: {way['map_points']} points.")
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    print(*lines, f"Written to {arguments.out}: {', '.join(summary['output_marks'])}", sep="\n")


def _had_a_choice(summary: dict[str, Any], arguments: Namespace) -> bool:
    return "detections" in summary["topics"] or arguments.target not in (None, "auto")


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _replay_many(jobs: list[Job], at_once: int, scheduler: str | None) -> int:
    outcomes: dict[int, tuple[str, dict[str, Any]]] = {}
    try:
        with closing(on_cluster(jobs, scheduler) if scheduler else on_this_machine(jobs, at_once)) as finished:
            for index, result in tqdm(finished, total=len(jobs), unit="recording", leave=False, disable=None):
                outcomes[index] = (f"failed: {result!r}", {}) if isinstance(result, BaseException) else result
    finally:
        rows = [_row(job, *outcomes.get(index, ("interrupted", {}))) for index, job in enumerate(jobs)]
        if outcomes:
            print(table(["folder", "frames", "pursued", "in metres", "confident", "seconds", "outcome"], rows))
    return 0 if all(outcome in ("done", "already done") for outcome, _ in outcomes.values()) else 1


def _row(job: Job, outcome: str, summary: dict[str, Any]) -> list[str]:
    if not (frames := summary.get("frames")):
        return [job.out.name, *[""] * 5, outcome]
    pursuit, depth = summary.get("pursuit"), summary.get("depth")
    shares = [f"{pursuit['frames_in_state'].get('pursuing', 0) / frames:.0%}" if pursuit else ""]
    shares += [f"{depth['metric_frames'] / frames:.0%}", f"{depth['confident_share']:.0%}"] if depth else ["", ""]
    return [job.out.name, str(frames), *shares, f"{summary['wall_s']:.1f}", outcome]
