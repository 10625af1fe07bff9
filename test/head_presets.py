"""The shipped head presets, as the commander reads them."""

from pathlib import Path

from pursuit_nodes.outputs.head import DriverSettings, Head
from pursuit_nodes.parameters import read_parameter_file, settings_from, values_for
from pursuit_nodes.pursuit.commander import CommanderSettings

ROOT = Path(__file__).parents[1]
PRESETS = {path.stem: path for path in sorted((ROOT / "config" / "heads").glob("*.yaml"))}


def preset_head(name, **changes):
    values = values_for("pan_tilt_commander", read_parameter_file(PRESETS[name])) | changes
    return Head(settings_from(DriverSettings, values), settings_from(CommanderSettings, values))
