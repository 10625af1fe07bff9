"""A replay's bag: the nodes' outputs, with the frames and tracks that a viewer needs to show the flight."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_nodes.geometry.poses import inverse, rigid
from pursuit_nodes.interfaces import DIAGNOSTICS, TF_MESSAGE, Fields
from pursuit_nodes.messages.depth import ENERGY_OUTPUTS, DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.diagnostics import OK, WARN, diagnostics_fields
from pursuit_nodes.messages.gaze import DETECTION_OUTPUT, GazeOutputSettings, gaze_outputs
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.path import PATH, BoundedPath
from pursuit_nodes.messages.route import ROUTE_OUTPUTS, Location, World, path_topic
from pursuit_nodes.messages.transforms import tf_fields
from pursuit_nodes.obstacles.target import TargetState
from pursuit_nodes.parameters import settings_from
from pursuit_nodes.recordings.bag_writer import BagWriter
from pursuit_nodes.recordings.typestore import build
from pursuit_nodes.replay.frame_result import DepthFrame, FrameResult

OVERLAY_WIDTH_PX = 320  # a raw picture of every frame is most of the bag


class ResultsBag:
    """Without `for_show`, it leaves out what the nodes build only on demand.

    `topics` gives the types written so far, and `top_frame` the root of the last transforms.
    """

    def __init__(self, folder: Path, values: Mapping[str, Mapping[str, Any]], for_show: bool) -> None:
        gaze = settings_from(GazeOutputSettings, {"overlay_width": OVERLAY_WIDTH_PX, **values["gaze_generator"]})
        self._gaze_outputs = gaze_outputs(gaze)
        self._depth_outputs = depth_outputs(settings_from(DepthOutputSettings, values["mrf_smoother"]))
        self._bag, self._for_show = BagWriter(folder, compressed=True), for_show
        self.topics: dict[str, str] = {}
        self.top_frame, self._recorded = "", 0
        self._status: dict[str, str] = {}
        self._world, self._track = World(), BoundedPath()
        self._unsent: dict[str, tuple[str, BoundedPath]] = {}

    def write(self, result: FrameResult) -> None:
        self._recorded = result.posed.recorded
        if result.gaze:
            self._write_outputs(self._gaze_outputs, result.gaze)
            if result.gaze.detection or DETECTION_OUTPUT.topic in self.topics:
                self._write_outputs([replace(DETECTION_OUTPUT, on_demand=False)], result.gaze)
        if (depth := result.depth) and not depth.energy.repeats:
            self._write_frames(depth)
            self._write_outputs(ENERGY_OUTPUTS, depth.energy)
            self._write_outputs(self._depth_outputs, depth.result)
            if depth.location:
                self._write_outputs((output for output in ROUTE_OUTPUTS if output.kind != PATH), depth.location)
                self._write_paths(depth.location, depth.result.target)
        self._write_status(result)

    def close(self) -> None:
        """The paths end where the flight does."""
        try:
            for topic, path in self._unsent.values():
                self._write(topic, PATH, path.fields())
        finally:
            self._bag.close()

    def _write_outputs(self, outputs: Iterable[Output], part: Any) -> None:
        for output in outputs:
            if (self._for_show or not output.on_demand) and (fields := output.fields(part)):
                self._write(output.topic, output.kind, fields)

    def _write_frames(self, depth: DepthFrame) -> None:
        """World, body, image. No robot gives these while the bag plays."""
        info, nav = depth.result.info, depth.result.nav
        links, top, optical_in_top = [], info.header.frame_id, info.axes
        if nav.level_frame not in ("", top):
            links.append((nav.level_frame, top, nav.mount @ inverse(info.axes)))
            top, optical_in_top = nav.level_frame, nav.mount
        if depth.location and depth.location.world.frame != top:
            links.append((depth.location.world.frame, top, depth.location.pose @ inverse(optical_in_top)))
        self.top_frame = links[-1][0] if links else top
        if links:
            self._write("tf", TF_MESSAGE, tf_fields(info.header.nanoseconds, links))

    def _write_paths(self, location: Location, target: TargetState | None) -> None:
        self._write_path("motion", "path", location, location.path)
        if location.world != self._world:
            self._world, self._track = location.world, BoundedPath()
        if target is not None:
            self._track.add(location.header, location.info.stamp, location.pose @ rigid(np.eye(3), target.point))
            self._write_path("gaze", "track", location, self._track)

    def _write_path(self, prefix: str, name: str, location: Location, path: BoundedPath) -> None:
        self._unsent[name] = topic, _ = path_topic(prefix, location.metric, name), path
        if path.due:
            self._write(topic, PATH, path.fields())
            del self._unsent[name]

    def _write_status(self, result: FrameResult) -> None:
        """Whenever it changes."""
        status: dict[str, str] = {}
        concerns = []
        if result.gaze:
            gaze = result.gaze.gaze
            status["pursuit"] = gaze.state
            concerns += [gaze.reason and f"target: {gaze.reason}"]
        if result.depth:
            found = result.depth.result.depth_map
            reason = found.reason or result.depth.useless
            status |= {"depth": reason or "running", "motion from": result.depth.result.nav.source}
            concerns += [reason, *found.findings.remarks]
        status["remarks"] = "; ".join(filter(None, concerns))
        if status != self._status:
            self._status, state = status, status.get("pursuit", "running")
            level = WARN if status["remarks"] or state == "lost" else OK
            report = diagnostics_fields(result.posed.info.header, "replay", level, state, status)
            self._write("diagnostics", DIAGNOSTICS, report)

    def _write(self, topic: str, kind: str, fields: Fields) -> None:
        self.topics[topic] = kind
        self._bag.write(topic, self._recorded, build(kind, **fields))
