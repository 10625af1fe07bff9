"""Many recordings: a folder for each, on every core or on a Dask cluster."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import cv2

from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.output_folder import OutputFolder, set_aside
from pursuit_nodes.replay.job import replay
from pursuit_nodes.replay.options import BAG, NAMES, TRACK, ReplayOptions, output_marks, summary_in


@dataclass(frozen=True)
class Job:
    """Paths are absolute, since a cluster's workers run elsewhere."""

    source: Path
    out: Path
    options: ReplayOptions
    overwrite: bool

    def __call__(self) -> tuple[str, dict[str, Any]]:
        """The outcome in words, and the summary. A job that was cut off is run again, unless its files were edited."""
        earlier, overwrite = summary_in(self.out), self.overwrite
        cv2.setNumThreads(1)
        try:
            if not overwrite and self.options.job(self.source).items() <= earlier.items():
                names, marks = self.options.output_names(self.out).values(), earlier.get("output_marks")
                if earlier.get("complete"):
                    if all((self.out / name).exists() for name in marks or (BAG, TRACK)):
                        return "already done", earlier
                elif marks is None:  # it was killed, so nothing tells whether they were
                    set_aside(self.out, names)
                elif edited := dict(output_marks(self.out, names, earlier).items() - marks.items()):
                    raise InputError(f"{self.out / min(edited)} was changed; add --overwrite to replace it, or move it")
                else:
                    overwrite = True
            summary = replay(str(self.source), self.out, self.options, overwrite)
        except (InputError, OSError) as error:
            return f"failed: {error}", {}
        return "done" if summary["complete"] else "interrupted", summary


def plan_jobs(inputs: Iterable[str], out: Path, options: ReplayOptions, overwrite: bool) -> list[Job]:
    """A job for each recording, provided that none would write over or into the input of any."""
    sources, out = list(dict.fromkeys(Path(name).expanduser().resolve() for name in inputs)), out.resolve()
    folders = _folders(sources, out)
    # A second `replay * --out out` names `out` too, which holds only folders and so is no recording.
    read = [source for source in sources if source != out or any(map(Path.is_file, source.glob("*")))]
    written = [f"{folder.name}/{name}" for folder in folders for name in NAMES]
    OutputFolder(out, (), overwrite, [*read, *options.inputs], resumed=written)
    return [Job(source, folder, options, overwrite) for source, folder in zip(sources, folders, strict=True)]


def _folders(sources: list[Path], out: Path) -> list[Path]:
    """Named after the recording; with a mark of its path if another recording has, or had, that name."""
    names = [source.name if source.is_dir() else source.stem for source in sources]
    counts, folders = Counter(names), []
    for source, name in zip(sources, names, strict=True):
        marked = out / f"{name}-{crc32(os.fsencode(source)):08x}"
        owner = summary_in(out / name).get("input")
        plain = owner == str(source) or (owner is None and counts[name] == 1 and not marked.exists())
        folders.append(out / name if plain else marked)
    return folders
