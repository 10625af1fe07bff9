"""What a user can set about the three depth stages. The DBN needs only `NetworkSettings`."""

from dataclasses import dataclass

from pursuit_nodes.settings import ModelSettings, NetworkSettings, PresetSettings, setting


@dataclass(frozen=True)
class EnergySettings(PresetSettings):
    width: int = setting(
        160,
        "Width of the depth map of a 4:3 camera, in pixels; a wider camera gets as many pixels. Time grows with them",
        80,
        640,
        fixed=True,
    )


@dataclass(frozen=True)
class SmootherSettings(ModelSettings):
    smooth: bool = setting(True, "Run the MRF; without it the map is the DBN's own", fixed=True)
    fuse: bool = setting(True, "Fuse depth over time; without it each map stands alone", fixed=True)


@dataclass(frozen=True)
class DepthSettings(SmootherSettings, EnergySettings, NetworkSettings):
    """Those of all three stages."""
