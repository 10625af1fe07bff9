"""The nodes' parameters as the command line gives them."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from pursuit_nodes.parameters import (
    NODE_SETTINGS,
    check_parameter_names,
    check_values,
    parse_value,
    read_parameter_file,
    values_for,
)


def chosen_settings(arguments: Namespace) -> dict[str, dict[str, Any]]:
    """Each node's values: `--params`, under `--set`, under the options that name a parameter."""
    typed = {name: parse_value(name, text) for name, text in arguments.set}
    for name in ("preset", "weights", "calibration"):
        if value := getattr(arguments, name, None):
            typed[name] = str(value)
    check_parameter_names(typed)
    check_values(typed)
    sections = read_parameter_file(arguments.params) if arguments.params else {}
    return {node: _with_absolute_paths(values_for(node, sections) | typed) for node in NODE_SETTINGS}


def _with_absolute_paths(values: dict[str, Any]) -> dict[str, Any]:
    """For workers that run elsewhere, and for the record in a summary."""
    paths = [name for name in ("weights", "calibration") if values.get(name)]
    return values | {name: str(Path(values[name]).expanduser().resolve()) for name in paths}
