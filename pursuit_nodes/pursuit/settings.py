"""Settings of both pursuit stages."""

from dataclasses import dataclass

from pursuit_nodes.settings import DEVICES, PRESETS, Settings, setting


@dataclass(frozen=True)
class TrackerSettings(Settings):
    preset: str = setting("default", "The model: `default`, or `paper` for the published model", choices=PRESETS)
    weights: str = setting("", "Folder of weights from `pursuit train pursuit`; empty for the shipped ones")
    device: str = setting(
        "cpu", "Where the `default` preset's network runs; cuda needs onnxruntime-gpu", choices=DEVICES
    )
    auto_select: bool = setting(False, "With no target, follow the most salient thing that moves by itself")
