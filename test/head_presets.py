"""The shipped head presets, as the commander reads them."""

from pathlib import Path

from pursuit_nodes.control.drivers import DriverSettings, Head
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.parameters import read_parameter_file, settings_from, values_for

ROOT = Path(__file__).parents[1]
PRESETS = {path.stem: path for path in sorted((ROOT / "config" / "heads").glob("*.yaml"))}


def preset_head(name, **changes):
    values = values_for("pan_tilt_commander", read_parameter_file(PRESETS[name])) | changes
    return Head(settings_from(DriverSettings, values), settings_from(CommanderSettings, values))
