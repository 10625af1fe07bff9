"""A command's output folder, in which nothing is replaced unasked."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pursuit_nodes.errors import InputError


class OutputFolder:
    """Checks at once, but clears only in `prepare`, so that bad input costs no earlier result."""

    def __init__(self, path: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; --out needs a folder")
        self._existing = [path / name for name in names if (path / name).exists() or (path / name).is_symlink()]
        for source in filter(None, inputs):
            if any(source.resolve().is_relative_to(old.resolve()) for old in self._existing):
                raise InputError(f"the input {source} is one of the outputs; choose another --out")
        if self._existing and not overwrite:
            raise InputError(f"{self._existing[0]} exists; add --overwrite to replace it, or choose another --out")

    def prepare(self) -> Path:
        for old in self._existing:
            if old.is_dir() and not old.is_symlink():
                _check_is_only_a_bag(old)
        for old in self._existing:
            if old.is_dir() and not old.is_symlink():
                shutil.rmtree(old)
            else:
                old.unlink()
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


def _check_is_only_a_bag(folder: Path) -> None:
    strangers = [file for file in folder.iterdir() if file.name not in ("metadata.yaml", f"{folder.name}.mcap")]
    if strangers:
        raise InputError(f"{strangers[0]} is not from an earlier run, so {folder} is kept; choose another --out")
