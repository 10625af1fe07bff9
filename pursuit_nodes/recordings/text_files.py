"""Reading the files that people type."""

from pathlib import Path
from typing import Any

import yaml

from pursuit_nodes.errors import InputError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key, _ in node.value if keys.count(key.value) > 1]:
            raise yaml.YAMLError(f"line {repeated[-1].start_mark.line + 1} gives {repeated[-1].value} twice")
        return super().construct_mapping(node, deep)


# As `ros2 launch` writes lists.
yaml.add_constructor("tag:yaml.org,2002:python/tuple", lambda loader, node: loader.construct_sequence(node), _Loader)


def read_text(path: Path) -> str:
    try:
        return path.expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_yaml(path: Path) -> dict[Any, Any]:
    """A YAML file that holds `key: value` pairs."""
    try:
        content = yaml.load(read_text(path), _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no `key: value` pairs")
    return content
