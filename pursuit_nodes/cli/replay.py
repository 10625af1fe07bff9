"""`pursuit replay`"""

import sys
from argparse import Namespace
from contextlib import closing
from typing import Any

from tqdm import tqdm

from pursuit_nodes.cli.chosen_settings import chosen_settings
from pursuit_nodes.cli.table import table
from pursuit_nodes.replay.batch import Job, plan_jobs
from pursuit_nodes.replay.job import ReplayOptions, replay
from pursuit_nodes.replay.workers import on_cluster, on_this_machine


def main(arguments: Namespace) -> int:
    poses, params = (path and path.resolve() for path in (arguments.poses, arguments.params))
    values, topics, preview = chosen_settings(arguments), dict(arguments.topic), not arguments.no_preview
    options = ReplayOptions(values, arguments.target, topics, poses, arguments.fps, preview, params)
    if len(arguments.inputs) > 1 or arguments.scheduler:
        jobs = plan_jobs(arguments.inputs, arguments.out, options, arguments.overwrite)
        return _replay_many(jobs, arguments.jobs, arguments.scheduler)
    summary = replay(arguments.inputs[0], arguments.out, options, arguments.overwrite, alone=True)
    print("Read " + ", ".join(f"{topic} from {source}" for topic, source in summary["topics"].items()))
    for remark in summary["remarks"]:
        print(f"note: {remark}", file=sys.stderr)
    if set(summary["pursuit"]["frames_in_state"]) == {"idle"}:
        cause = "nothing was seen to move by itself" if arguments.target else "no --target was given"
        print(f"note: nothing was pursued: {cause}", file=sys.stderr)
    states = ", ".join(f"{count} {state}" for state, count in summary["pursuit"]["frames_in_state"].items())
    depth = f"{summary['depth']['metric_frames']} in metres, {summary['depth']['relative_frames']} relative"
    print(f"{summary['frames']} frames in {summary['wall_s']:.1f} s. Pursuit: {states}. Depth: {depth}.")
    print(f"Written to {arguments.out}")
    if not summary["complete"]:
        print("note: interrupted; the files hold the frames up to there", file=sys.stderr)
        raise KeyboardInterrupt
    return 0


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
    pursued, depth = summary["pursuit"]["frames_in_state"].get("pursuing", 0), summary["depth"]
    shares = (pursued / frames, depth["metric_frames"] / frames, depth["confident_share"])
    return [job.out.name, str(frames), *(f"{share:.0%}" for share in shares), f"{summary['wall_s']:.1f}", outcome]
