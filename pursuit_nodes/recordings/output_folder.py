"""A command's output folder: nothing in it is replaced unasked, and nothing is written over or into an input."""

import errno
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.bag_files import SUFFIXES

CURE = "choose another --out"


class OutputFolder:
    """Checks at once, but clears only in `prepare`, so that bad input costs no earlier result.

    `names` are what the command writes. It also writes to the `resumed` ones, but those may exist and are not cleared.
    """

    def __init__(
        self,
        path: Path,
        names: Iterable[str],
        overwrite: bool,
        inputs: Iterable[Path | None] = (),
        resumed: Iterable[str] = (),
    ) -> None:
        self.path = _real(path) if ".." in path.parts else path  # `absent/../out` would seem to be empty
        self._outputs, self._overwrite = [self.path / name for name in names], overwrite
        nearest = next(folder for folder in (_real(path), *_real(path).parents) if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file; --out needs a folder")
        _check_apart([*self._outputs, *(self.path / name for name in resumed)], filter(None, inputs))
        if not os.access(nearest, os.W_OK):
            raise InputError(f"cannot write to {path}; {CURE}")
        self.check()

    def check(self) -> None:
        """Repeat it before writing, since a file may have appeared during a long run."""
        for old in filter(os.path.lexists, self._outputs):
            if not self._overwrite:
                raise InputError(f"{old} exists; add --overwrite to replace it, or {CURE}")
            for file in old.iterdir() if old.is_dir() and not old.is_symlink() else ():
                if file.name not in ("metadata.yaml", f"{old.name}.mcap"):
                    raise InputError(f"{file} is not from an earlier run; move it, or {CURE}")

    def prepare(self) -> Path:
        self.check()
        for old in self._outputs:
            if old.is_dir() and not old.is_symlink():
                shutil.rmtree(old)
            old.unlink(missing_ok=True)
        self.path.mkdir(parents=True, exist_ok=True)
        return self.path

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """A failed write does not say where it was going."""
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(f"cannot write to {self.path}: {os.strerror(error.errno)}") from error


def files_named_in(parameters: Iterable[Mapping[str, Any]]) -> list[Path]:
    """The inputs that the nodes' parameter values name."""
    return [Path(node[name]) for node in parameters for name in ("calibration", "weights") if node.get(name)]


def set_aside(folder: Path, names: Iterable[str]) -> None:
    """Move into a new subfolder what is in the way of a run that may neither refuse nor replace it."""
    kept = Path(mkdtemp(prefix="earlier-", dir=folder))
    shutil.copymode(folder, kept)
    for old in filter(os.path.lexists, (folder / name for name in names)):
        old.rename(kept / old.name)


def _check_apart(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    read = {_real(part): part for source in set(inputs) for part in _parts_of(source.expanduser())}
    # An output that is a link has two places: its own and its target's.
    written = {place: path for path in outputs for place in (_real(path.parent) / path.name, _real(path))}
    for place, source in read.items():
        if any(folder in written for folder in (place, *place.parents)):
            raise InputError(f"the input {source} is one of the outputs, or lies in one; {CURE}")
    for place, output in written.items():
        for folder in filter(read.__contains__, place.parents):
            raise InputError(f"{output} would be written into the input {read[folder]}; choose an --out outside it")


def _parts_of(source: Path) -> list[Path]:
    """An input, the bag's folder if it is a file of one, and the links through which a folder reaches elsewhere."""
    file = _real(source)
    if file.name.endswith((*SUFFIXES, "metadata.yaml")) and file.is_file():
        numbered = re.match(rf"{re.escape(file.parent.name)}_\d+\.(mcap|db3)", file.name)
        source = file.parent if numbered or file.with_name("metadata.yaml").exists() else source
    return [*filter(os.path.islink, source.rglob("*")), source]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, it survives a loop of links
