"""Settings of both pursuit stages."""

from dataclasses import dataclass

from pursuit_nodes.settings import PRESETS, Settings, setting


@dataclass(frozen=True)
class TrackerSettings(Settings):
    preset: str = setting("default", "The model: `default`, or `paper` for the published model", choices=PRESETS)
    weights: str = setting("", "Folder of weights from `pursuit train pursuit`; empty for the shipped ones")
    auto_select: bool = setting(False, "With no target, follow the most salient thing that moves by itself")
