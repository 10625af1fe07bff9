"""Text files with a row of numbers on each line, however they are separated."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.text_files import naming, read_text

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*")  # but not a spreadsheet's #VALUE! or #N/A
DELIMITERS = ";\t|,"

Row = tuple[int, list[float]]  # the line's number from 1, and its values


def read_rows(path: Path, columns: str) -> Iterator[Row]:
    """`plain_rows` of a file."""
    with naming(path):
        yield from plain_rows(read_text(path).split("\n"), columns)


def plain_rows(lines: list[str], columns: str) -> Iterator[Row]:
    """`columns` names the values, between spaces. Text above the first row is a header."""
    names, started = columns.split(), False
    for number, line in enumerate(lines, 1):
        cells = _cells(COMMENT.sub("", line), len(names))
        if not started and _is_reordered(_cells(line.replace("#", " "), len(names)), names):
            raise InputError(f"line {number}: the columns must be in the order `{columns}`")
        if not cells or not (started or _is_row(cells)):
            continue
        if len(cells) != len(names) or not all(map(NUMBER.fullmatch, cells)):
            found = line.strip()[:90]
            raise InputError(f"line {number}: expected the {len(names)} numbers `{columns}`, found {found!r}")
        started = True
        yield number, [float(cell) for cell in cells]
    if not started:
        raise InputError(f"it holds no lines of `{columns}`")


def row_width(lines: list[str], fewest: int = 7) -> tuple[int, int]:
    """The cells in the first row that has at least `fewest` numbers, and its index. Zeros if there is none."""
    for index, line in enumerate(lines):
        line = COMMENT.sub("", line)
        spaced = len(_spaced(line))
        cells = _cells(line, spaced if spaced >= fewest else 0)
        if sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= fewest:
            return len(cells), index
    return 0, 0


def heading_cells(line: str) -> list[str]:
    """The names in a heading, each with its unit."""
    line = line.strip(" ").lstrip("#% ")
    if delimiter := _delimiter(line):
        return _delimited(line, delimiter)
    return re.findall(r"[^\s\[(]+(?:\s*[\[(].*?[\])])?", line)


def named_rows(lines: list[str], heading: int, columns: list[int]) -> Iterator[Row]:
    """These columns of the rows under the heading in `lines[heading]`. The other columns may hold anything."""
    names, delimiter = heading_cells(lines[heading]), _delimiter(lines[heading])
    leading = max(columns) < len(set(columns))  # then nothing after them can shift them
    for number, line in enumerate(lines[heading + 1 :], heading + 2):
        if COMMENT.match(line.lstrip(' "')) or not line.strip(f' "{DELIMITERS}'):
            continue
        if delimiter and delimiter in line:
            cells = [cell.replace(",", ".") for cell in _delimited(line, delimiter)]
        else:
            cells = _cells(COMMENT.sub("", line), len(names))
        wanted = [COMMENT.sub("", cells[column]).strip() for column in columns if column < len(cells)]
        shifted = any(map(NUMBER.fullmatch, cells[len(names) :])) if leading else any(cells[len(names) :])
        if shifted or len(wanted) < len(columns) or not all(map(NUMBER.fullmatch, wanted)):
            expected = " ".join(names[column] for column in sorted(set(columns)))
            raise InputError(f"line {number}: expected numbers under `{expected}`, found {line.strip()[:90]!r}")
        yield number, [float(cell) for cell in wanted]


def _delimiter(heading: str) -> str:
    return max(DELIMITERS, key=heading.count) if max(map(heading.count, DELIMITERS)) > 2 else ""


def _delimited(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line.replace("\N{MINUS SIGN}", "-")], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_row(cells: list[str]) -> bool:
    """A title may hold a number or two, but a line that is mostly numbers is a row, perhaps a mistyped one."""
    return len(cells) > 1 and sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _spaced(line: str) -> list[str]:
    return [cell for cell in re.split(r"[\s;|\"']+", line) if cell]


def _cells(line: str, count: int) -> list[str]:
    line = line.replace("\N{MINUS SIGN}", "-")
    spaced = _spaced(line)
    # If the cells are all there without splitting at commas, a comma inside a number is a decimal one.
    if len(spaced) == count and not any(cell.endswith(",") or cell.startswith(",") for cell in spaced):
        return [cell.replace(",", ".") for cell in spaced]
    return [cell for cell in re.split(r"[\s;|\"',]+", line) if cell]


def _is_reordered(heading: list[str], names: list[str]) -> bool:
    """Whether a heading has the wanted axes (the names' last letters: x, y, z, w, h) in another order."""
    given, wanted = (re.sub("[^xyzwh]", "-", "".join(name[-1].lower() for name in row)) for row in (heading, names))
    return sorted(given) == sorted(wanted) and given != wanted
