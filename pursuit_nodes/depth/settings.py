"""What a user can set about the three depth stages."""

from dataclasses import dataclass

from pursuit_nodes.settings import DEVICES, PRESETS, Settings, setting


@dataclass(frozen=True)
class DepthSettings(Settings):
    preset: str = setting(
        "default", "The default is the best we can make; paper is the thesis as written", choices=PRESETS
    )
    weights: str = setting("", "Folder of weights from `pursuit train`; empty for the shipped ones")
    device: str = setting(
        "cpu", "Where the `default` preset's network runs; cuda needs onnxruntime-gpu", choices=DEVICES
    )
    width: int = setting(
        160,
        "Width of the depth map of a 4:3 camera, in pixels; a wider camera gets as many pixels. Time grows with them",
        80,
        640,
    )
    smooth: bool = setting(True, "Run the MRF; without it the map is the DBN's own")
    fuse: bool = setting(True, "Fuse depth over time; without it each map stands alone")
