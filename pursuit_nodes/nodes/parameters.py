"""A node's settings as ROS parameters, checked at the start and at each change."""

import array
import math
from collections.abc import Callable
from dataclasses import Field
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pursuit_nodes.errors import InputError
from pursuit_nodes.parameters import (
    NODE_SETTINGS,
    S,
    TargetSettings,
    check_parameter_names,
    fields_of,
    settings_from,
)
from pursuit_nodes.settings import Settings


def overrides(node: Node) -> dict[str, Any]:
    """The parameter values that the node was started with, declared or not."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


class DeclaredSettings:
    """`apply` is told which classes of settings have changed. It may refuse by raising InputError."""

    def __init__(self, node: Node, stage: str, apply: Callable[[set[type[Settings]]], None]) -> None:
        given = overrides(node)
        check_parameter_names(given, shared=True)
        self._values = {name: _plain(value) for name, value in given.items()}
        self._kinds, self._apply = NODE_SETTINGS[stage], apply
        self._settings = self._built(self._values)
        current = {name: value for settings in self._settings.values() for name, value in vars(settings).items()}
        for name, entry in fields_of(stage).items():
            value = list(current[name]) if isinstance(entry.default, tuple) else current[name]
            node.declare_parameter(name, value, _descriptor(entry), ignore_override=True)
        node.add_on_set_parameters_callback(self._change)

    def __getitem__(self, kind: type[S]) -> S:
        return self._settings[kind]

    def _built(self, values: dict[str, Any]) -> dict[type[Settings], Any]:
        return {kind: settings_from(kind, values) for kind in self._kinds}

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        before = self._settings
        values = self._values | {parameter.name: _plain(parameter.value) for parameter in parameters}
        try:
            self._settings = self._built(values)
            changed = {kind for kind in self._kinds if self._settings[kind] != before[kind]}
            # Setting the same box again is how a user starts over on it.
            if any(parameter.name == "target" for parameter in parameters):
                changed.add(TargetSettings)
            if changed:
                self._apply(changed)
        except InputError as error:
            self._settings = before
            return SetParametersResult(successful=False, reason=str(error))
        self._values = values
        return SetParametersResult(successful=True)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, array.array) else value


def _descriptor(entry: Field) -> ParameterDescriptor:
    low, high, choices = (entry.metadata[key] for key in ("low", "high", "choices"))
    descriptor = ParameterDescriptor(
        description=entry.metadata["description"],
        additional_constraints=", ".join(choices),
        read_only=entry.metadata["fixed"],
        # So that 30 is as good as 30.0, and as "30".
        dynamic_typing=isinstance(entry.default, float | tuple) or entry.metadata["numbered"],
    )
    if math.isfinite(high - low):
        if isinstance(entry.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        elif isinstance(entry.default, int):
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high), step=1)]
    return descriptor
