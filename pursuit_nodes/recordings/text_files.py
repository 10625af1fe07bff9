"""Reading the files that people type."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from pursuit_nodes.errors import InputError

HEAD_BYTES = 4096  # in which a binary file shows itself


class OtherFormatError(InputError):
    """The file is of no format that was expected, as opposed to one with a mistake in it."""


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key, _ in node.value if keys.count(key.value) > 1]:
            raise InputError(f"line {repeated[-1].start_mark.line + 1} gives {repeated[-1].value} twice")
        return super().construct_mapping(node, deep)


# As `ros2 launch` writes lists.
yaml.add_constructor("tag:yaml.org,2002:python/tuple", lambda loader, node: loader.construct_sequence(node), _Loader)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the errors of the functions below, which do not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@contextmanager
def listing_formats(path: Path, kind: str, formats: str) -> Iterator[None]:
    """As `naming`; and a file of another format is told which are read."""
    with naming(path):
        try:
            yield
        except OtherFormatError as error:
            raise InputError(f"{error}. A {kind} file must be {formats}") from error


def read_text(path: Path, errors: str = "strict") -> str:
    """Where only numbers and English names matter, `errors="replace"` lets a comment be in any encoding."""
    try:
        with path.expanduser().open("rb") as file:
            head = file.read(HEAD_BYTES)
            if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise UnicodeError
            if b"\0" in head:
                raise OtherFormatError("it is not a text file")
            return (head + file.read()).decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from error


def parse_yaml(text: str) -> dict[Any, Any]:
    """YAML that holds `key: value` pairs."""
    try:
        content = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise OtherFormatError(f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML") from error
    if not isinstance(content, dict):
        raise OtherFormatError("it holds no `key: value` pairs")
    return content


def read_yaml(path: Path) -> dict[Any, Any]:
    with naming(path):
        return parse_yaml(read_text(path))
