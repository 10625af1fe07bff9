"""Text files with a row of numbers on each line, however they are separated."""

import re
from collections.abc import Iterator
from pathlib import Path

from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.text_files import read_text

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*")  # but not a spreadsheet's #VALUE! or #N/A


def read_rows(path: Path, columns: str) -> Iterator[tuple[int, list[float]]]:
    """Each row's line number and values. `columns` names them, between spaces. Text above the first row is a header."""
    names, started = columns.split(), False
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = _cells(COMMENT.sub("", line), len(names))
        numeric = [bool(NUMBER.fullmatch(cell)) for cell in cells]
        if not started and _is_reordered(_cells(line.replace("#", " "), len(names)), names):
            raise InputError(f"{path}, line {number}: the columns must be in the order `{columns}`")
        # A title may hold a number or two, but a line that is mostly numbers is a row, perhaps a mistyped one.
        if not cells or (not started and (sum(numeric) <= len(cells) / 2 or len(cells) == 1)):
            continue
        if len(cells) != len(names) or not all(numeric):
            raise InputError(
                f"{path}, line {number}: expected the {len(names)} numbers `{columns}`, found {line.strip()[:90]!r}"
            )
        started = True
        yield number, [float(cell) for cell in cells]
    if not started:
        raise InputError(f"{path} holds no lines of `{columns}`")


def _cells(line: str, count: int) -> list[str]:
    line = line.replace("\N{MINUS SIGN}", "-")
    spaced = [cell for cell in re.split(r"[\s;|\"']+", line) if cell]
    # If the cells are all there without splitting at commas, a comma inside a number is a decimal one.
    if len(spaced) == count and not any(cell.endswith(",") or cell.startswith(",") for cell in spaced):
        return [cell.replace(",", ".") for cell in spaced]
    return [cell for cell in re.split(r"[\s;|\"',]+", line) if cell]


def _is_reordered(heading: list[str], names: list[str]) -> bool:
    """Whether a heading has the wanted axes (the names' last letters: x, y, z, w, h) in another order."""
    given, wanted = (re.sub("[^xyzwh]", "-", "".join(name[-1].lower() for name in row)) for row in (heading, names))
    return sorted(given) == sorted(wanted) and given != wanted
