"""Typed settings. ROS parameters, the YAML files and the command line all come from these."""

import difflib
import math
from collections.abc import Iterable
from dataclasses import Field, dataclass, field, fields
from numbers import Real
from typing import Any, TypeVar, cast

from pursuit_nodes.errors import InputError

T = TypeVar("T")

DEVICES = ("cpu", "cuda")
PRESETS = ("default", "paper")
MOST_LISTED_NAMES = 12


def setting(
    default: T,
    description: str,
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
    fixed: bool = False,
    numbered: bool = False,
) -> T:
    """Declare a field: a bool, int, float or str, or a tuple of as many floats as the default has.

    One that is `fixed` cannot change while a node runs. Text that is `numbered` may be given as a whole number.
    """
    about = {"description": description, "low": low, "high": high, "choices": choices, "fixed": fixed}
    return cast(T, field(default=default, metadata=about | {"numbered": numbered}))


@dataclass(frozen=True)
class Settings:
    """Base of every settings class: checks types and ranges, and takes `30` for `30.0`."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            object.__setattr__(self, entry.name, checked_value(entry, getattr(self, entry.name)))

    def check_ranges(self, *names: str) -> None:
        for name in names:
            low, high = getattr(self, name)
            if low > high:
                raise InputError(f"{name} must give the lower limit first, not {low:g}, {high:g}")


def checked_value(entry: Field, value: Any) -> Any:
    """`value` in the setting's own type, if it is allowed."""
    if entry.metadata["numbered"] and type(value) is int:
        value = str(value)
    value = _converted(entry.name, value, entry.default)
    low, high, choices = (entry.metadata[key] for key in ("low", "high", "choices"))
    if choices and value not in choices:
        raise InputError(f"{entry.name} must be one of {', '.join(choices)}, not {value!r}")
    numbers = value if isinstance(value, tuple) else (value,)
    if not isinstance(value, str) and not all(low <= number <= high for number in numbers):
        raise InputError(f"{entry.name} must lie between {low:g} and {high:g}, not {value}")
    return value


def check_names(given: Iterable[str], known: Iterable[str], what: str = "setting") -> None:
    """Refuse a name that is not known, and offer the nearest one."""
    known = list(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1, cutoff=0)
            others = f" (of {', '.join(known)})" if len(known) <= MOST_LISTED_NAMES else ""
            raise InputError(f"there is no {what} {name!r}; the nearest is {nearest[0]!r}{others}")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and -1e300 < cast(float, value) < 1e300


def _converted(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != len(default):
            raise InputError(f"{name} must be a list of {len(default)} numbers, not {value!r}")
        return tuple(_converted(name, item, 0.0) for item in value)
    if isinstance(default, bool | str):
        if isinstance(value, type(default)):
            return value
    elif _is_number(value) and type(default)(value) == value:
        return type(default)(value)
    wanted = {bool: "true or false", str: "text", int: "a whole number", float: "a finite number"}
    raise InputError(f"{name} must be {wanted[type(default)]}, not {value!r}")


@dataclass(frozen=True)
class PresetSettings(Settings):
    preset: str = setting("default", "`paper` runs each paper as written", choices=PRESETS, fixed=True)


@dataclass(frozen=True)
class ModelSettings(PresetSettings):
    weights: str = setting("", "Folder of weights from `pursuit train`; empty for the shipped ones", fixed=True)


@dataclass(frozen=True)
class NetworkSettings(ModelSettings):
    device: str = setting(
        "cpu", "Where the `default` preset's network runs; cuda needs onnxruntime-gpu", choices=DEVICES, fixed=True
    )
