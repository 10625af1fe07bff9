"""What `pursuit replay` writes."""

import csv
import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.messages.depth import DepthOutputSettings
from pursuit_nodes.messages.gaze import GazeResult
from pursuit_nodes.parameters import settings_from
from pursuit_nodes.recordings.calibration import write_calibration
from pursuit_nodes.replay.frame_result import FrameResult
from pursuit_nodes.replay.options import BAG, CALIBRATION, MAP, PREVIEW, TRACK, TRAJECTORY, VIEW, ReplayOptions
from pursuit_nodes.replay.preview import preview_picture
from pursuit_nodes.replay.results_bag import ResultsBag
from pursuit_nodes.replay.rviz import rviz_config
from pursuit_nodes.replay.survey import Survey, stamp_text

COLUMNS = ("frame", "stamp", "state", "confidence", "x", "y", "w", "h", "pan_rate", "tilt_rate", "range", "range_error")


class ReplayFiles:
    """`paths` gives the place of each output by its usual name.

    The bag, the preview and the CSV are complete, however the run ends, once `stack` is closed.
    """

    def __init__(self, paths: Mapping[str, Path], options: ReplayOptions, stack: ExitStack) -> None:
        self._paths, self._options = paths, options
        self._colour_range = settings_from(DepthOutputSettings, options.values["mrf_smoother"]).colour_range
        # Tracking alone has nothing to show in space, and its pictures are in the video.
        for_show = options.preview and options.only != "pursuit"
        self._bag = stack.enter_context(closing(ResultsBag(paths[BAG], options.values, for_show)))
        if options.only != "depth":
            self._track = csv.writer(stack.enter_context(paths[TRACK].open("w", newline="", encoding="utf-8")))
            self._track.writerow(COLUMNS)
        if options.preview:
            from pursuit_nodes.recordings.video_writer import VideoWriter  # FFmpeg is slow to load

            self._video = stack.enter_context(closing(VideoWriter(paths[PREVIEW])))
        self._survey = Survey()
        self._found_lens: Camera | None = None
        self.remarks = self._survey.remarks

    def write(self, result: FrameResult) -> None:
        self._bag.write(result)
        if result.gaze:
            self._track.writerow([result.posed.number, *_track_row(result.gaze), *_range_cells(result)])
        if result.depth:
            self._survey.add(result.depth, result.seconds)
            self._found_lens = result.depth.result.depth_map.findings.camera
        if self._options.preview:
            self._video.write(preview_picture(result, self._colour_range), result.posed.info.stamp)

    def finish(self) -> dict[str, Any]:
        """Write the files that describe the whole flight, and give their part of the summary."""
        if self._options.only == "pursuit":
            return {}
        paths = self._paths
        figures = self._survey.write(paths[TRAJECTORY], paths[MAP])
        if self._options.preview:
            view = rviz_config(self._bag.topics, figures["world_frame"] or self._bag.top_frame, figures["bounds"])
            paths[VIEW].write_text(view, encoding="utf-8")
        if self._found_lens and not self._survey.doubtful:
            write_calibration(paths[CALIBRATION], self._found_lens)
            self.remarks.append(f"the lens that the pictures show is in {paths[CALIBRATION].name}, for --calibration")
        return {"trajectory": figures}


def _track_row(result: GazeResult) -> list[str]:
    gaze = result.gaze
    box = [f"{value:.2f}" for value in gaze.box] if gaze.box else [""] * 4
    rates = [f"{value:.5f}" for value in result.rate or (0, 0)]
    return [stamp_text(result.info.header.nanoseconds), gaze.state, f"{gaze.confidence:.3f}", *box, *rates]


def _range_cells(result: FrameResult) -> list[str]:
    """Metres from the camera, and their standard deviation. Depth may describe an earlier frame, which is not used."""
    depth = result.depth and result.depth.result
    if not (depth and depth.target and depth.depth_map.metric and depth.info.stamp == result.posed.info.stamp):
        return ["", ""]
    return [f"{math.hypot(*depth.target.point):.3f}", f"{depth.target.range_error:.3f}"]
