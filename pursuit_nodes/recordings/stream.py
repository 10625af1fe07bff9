"""A live V4L2 camera or network stream as a Recording that reconnects."""

import logging
import re
import time
from collections.abc import Iterator

import cv2

from pursuit_nodes.geometry.frame_info import OPTICAL_FRAME, Header
from pursuit_nodes.recordings.recording import Event, Recording
from pursuit_nodes.recordings.typestore import image_message

OPEN_TIMEOUT_MS = 8000  # FFmpeg listens to a stream for some seconds before it knows the format
READ_TIMEOUT_MS = 2000
RETRY_S = 0.5

log = logging.getLogger(__name__)


def is_stream(address: str) -> bool:
    return bool(re.match(r"/dev/(video\d|v4l/)|(rtsps?|rtmp|rtp|udp|tcp|srt|https?)://", address))


class Stream(Recording):
    """Never ends. Pictures are stamped with the wall clock as they arrive."""

    def __init__(self, address: str) -> None:
        self._address = address
        super().__init__({"image": re.sub(r"//[^/]*@", "//", address)}, live=True)  # no password in logs

    def events(self) -> Iterator[Event]:
        told = False
        while True:
            capture = self._open()
            try:
                while (frame := capture.read()[1]) is not None:
                    told, now = False, time.time_ns()
                    yield Event("image", now, image_message(Header(now, OPTICAL_FRAME), frame))
            finally:
                capture.release()
            if not told:
                log.warning("%s gives no pictures; reconnecting until it does", self.sources["image"])
            told = True
            time.sleep(RETRY_S)

    def _open(self) -> cv2.VideoCapture:
        if self._address.startswith("/dev/"):
            return cv2.VideoCapture(self._address, cv2.CAP_V4L2)
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_TIMEOUT_MS]
        return cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, timeouts)
