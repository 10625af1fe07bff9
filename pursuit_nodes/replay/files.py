"""What `pursuit replay` writes."""

import csv
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.interfaces import DIAGNOSTICS, TF_MESSAGE
from pursuit_nodes.messages.depth import ENERGY_OUTPUTS, DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.diagnostics import OK, WARN, diagnostics_fields
from pursuit_nodes.messages.gaze import GazeOutputSettings, gaze_outputs
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.pictures import depth_picture, fitted, gaze_picture, side_by_side
from pursuit_nodes.messages.transforms import tf_fields
from pursuit_nodes.parameters import settings_from
from pursuit_nodes.recordings.bag_writer import BagWriter
from pursuit_nodes.recordings.typestore import build
from pursuit_nodes.replay.stages import FrameResult

BAG, PREVIEW, TRACK, SUMMARY = NAMES = ("results", "preview.mp4", "track.csv", "summary.json")
COLUMNS = ("frame", "stamp", "state", "confidence", "x", "y", "w", "h", "pan_rate", "tilt_rate")
PREVIEW_WIDTH_PX = 640
BAG_OVERLAY_WIDTH_PX = 320  # a raw picture of every frame is most of the bag


class ReplayFiles:
    """The bag, the preview and the CSV. They are complete, however the run ends, once `stack` is closed."""

    def __init__(self, folder: Path, values: Mapping[str, Mapping[str, Any]], preview: bool, stack: ExitStack) -> None:
        self._depth_settings = settings_from(DepthOutputSettings, values["mrf_smoother"])
        gaze_settings = settings_from(
            GazeOutputSettings, {"overlay_width": BAG_OVERLAY_WIDTH_PX, **values["gaze_generator"]}
        )
        self._outputs: list[list[Output]] = [
            gaze_outputs(gaze_settings),
            ENERGY_OUTPUTS,
            depth_outputs(self._depth_settings),
        ]
        self._bag = BagWriter(folder / BAG)
        stack.callback(self._bag.close)
        self._track = csv.writer(stack.enter_context((folder / TRACK).open("w", newline="", encoding="utf-8")))
        self._track.writerow(COLUMNS)
        self._video = None
        if preview:
            from pursuit_nodes.recordings.video_writer import VideoWriter  # FFmpeg is slow to load

            self._video = VideoWriter(folder / PREVIEW)
            stack.callback(self._video.close)
        self._condition: tuple[str, str] | None = None

    def write(self, result: FrameResult) -> None:
        self._write_messages(result)
        gaze = result.gaze.gaze
        seconds, nanoseconds = divmod(result.gaze.info.header.nanoseconds, NANOSECONDS)
        box = [f"{value:.2f}" for value in gaze.box] if gaze.box else [""] * 4
        rates = [f"{value:.5f}" for value in result.gaze.rate or (0, 0)]
        stamp = f"{seconds}.{nanoseconds:09d}"
        self._track.writerow([result.number, stamp, gaze.state, f"{gaze.confidence:.3f}", *box, *rates])
        if self._video:
            self._video.write(self._preview(result), result.gaze.info.stamp)

    def _write_messages(self, result: FrameResult) -> None:
        parts = [result.gaze] if result.energy.repeats else [result.gaze, result.energy, result.depth]
        for outputs, part in zip(self._outputs, parts, strict=False):
            for output in outputs:
                if (self._video or not output.on_demand) and (fields := output.fields(part)):
                    self._bag.write(output.topic, result.recorded, build(output.kind, **fields))
        header, nav = result.depth.info.header, result.depth.nav
        if self._video and nav.level_frame not in ("", header.frame_id):  # so that rviz can place the cloud and scan
            links = [(nav.level_frame, header.frame_id, nav.mount @ inverse(result.depth.info.axes))]
            self._bag.write("tf", result.recorded, build(TF_MESSAGE, **tf_fields(header.nanoseconds, links)))
        state, reason = condition = result.gaze.gaze.state, result.depth.depth_map.reason
        if condition != self._condition:
            self._condition = condition
            level = WARN if reason or state == "lost" else OK
            values = {"pursuit": state, "depth": reason or "running", "motion from": nav.source}
            report = build(DIAGNOSTICS, **diagnostics_fields(header, "replay", level, state, values))
            self._bag.write("diagnostics", result.recorded, report)

    def _preview(self, result: FrameResult) -> np.ndarray:
        frame, found = result.gaze.frame, result.depth.depth_map
        near, far = colour_range = self._depth_settings.colour_range
        caption = f"depth: {near:g} m red to {far:g} m blue" if found.metric else "relative depth: near red, far blue"
        camera = gaze_picture(frame, result.gaze.gaze, PREVIEW_WIDTH_PX)
        if camera.shape[1] < BAG_OVERLAY_WIDTH_PX:
            camera = fitted(
                camera, BAG_OVERLAY_WIDTH_PX, min(BAG_OVERLAY_WIDTH_PX * frame.shape[0] // frame.shape[1], 960)
            )
        return side_by_side(camera, (depth_picture(found.depth, colour_range), found.reason or caption))
