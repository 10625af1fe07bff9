"""What a user can set about tracking. The motion encoder needs only `ModelSettings`."""

from dataclasses import dataclass

from pursuit_nodes.settings import NetworkSettings, setting


@dataclass(frozen=True)
class TrackerSettings(NetworkSettings):
    auto_select: bool = setting(False, "With no target, follow the most salient thing that moves by itself")
