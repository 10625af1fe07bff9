"""The closed-loop benchmark's Markdown tables and its plot."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rigs.rig import Trace

Case = tuple[str, float]  # scenario and delay
Runs = dict[Case, Trace]

LOST_RAD = 0.4  # an error at which the target is about to leave the picture
PLOTTED = 4  # motions
PLOTTED_DELAY_S = 0.2


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print("".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows)), flush=True)


def print_errors(title: str, ours: Runs, peer: Runs) -> None:
    names, delays = (list(dict.fromkeys(column)) for column in zip(*ours, strict=True))
    rows = [[name, *(_cell(ours[name, delay], peer[name, delay]) for delay in delays), ""] for name in names]
    columns = [ratios(ours, peer, [delay]) for delay in delays] + [ratios(ours, peer, delays)]
    for label, figures in zip(
        ("ratio of all runs together", "geometric mean of the ratios"), zip(*columns, strict=True), strict=True
    ):
        rows.append([f"**{label}**", *(f"**{figure:.2f}**" for figure in figures)])
    print_table([f"{title}, mrad: ours / peer's", *(f"{1000 * delay:.0f} ms" for delay in delays), "all"], rows)


def plot(ours: Runs, peer: Runs, path: Path) -> None:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    cases = [case for case in ours if case[1] == PLOTTED_DELAY_S]
    for (angles, errors), case in zip(figure.subplots(2, PLOTTED, sharex=True).T, cases[::2], strict=False):
        angles.plot(ours[case].times, ours[case].target[:, 0], color="0.75", linewidth=4, label="target")
        for trace, label, colour in ((peer[case], "NanoTrack + PID", "tab:orange"), (ours[case], "ours", "tab:blue")):
            angles.plot(trace.times, trace.sight[:, 0], color=colour, linewidth=1, label=label)
            errors.plot(trace.times, 1000 * trace.errors, color=colour, linewidth=1)
        angles.set(title=f"{case[0]}, {1000 * PLOTTED_DELAY_S:.0f} ms", xlim=(0, 10))
        errors.set(xlabel="s", ylim=(0, None))
    figure.axes[0].set_ylabel("pan, rad")
    figure.axes[PLOTTED].set_ylabel("pointing error, mrad")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=80)


def _lost(trace: Trace) -> bool:
    return bool(trace.errors.max() > LOST_RAD)


def _cell(ours: Trace, peer: Trace) -> str:
    errors = " / ".join(f"{1000 * trace.rms():.1f}{' (lost)' * _lost(trace)}" for trace in (ours, peer))
    return errors if _lost(peer) else f"{errors} = {ours.rms() / peer.rms():.2f}"


def ratios(ours: Runs, peer: Runs, delays: list[float]) -> tuple[float, float]:
    """Our RMS error over the peer's: of all runs together, and the geometric mean over the runs.

    A run in which the peer lost the target would flatter us, and is left out. Our own losses count.
    """
    cases = [case for case in ours if case[1] in delays and not _lost(peer[case])]
    own, others = np.array([(ours[case].rms(), peer[case].rms()) for case in cases]).T
    return float(np.linalg.norm(own) / np.linalg.norm(others)), float(np.exp(np.log(own / others).mean()))
