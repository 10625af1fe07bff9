"""The syntaxes that calibrations are saved in, each read into plain values by name."""

import re
from pathlib import Path
from typing import Any

import cv2

from pursuit_nodes.recordings.text_files import OtherFormatError, parse_yaml, read_text

OST_KEYS = ("width", "height", "camera matrix", "distortion", "projection")


def read_entries(path: Path) -> dict[Any, Any]:
    """YAML; OpenCV's FileStorage in YAML, XML or JSON; or camera_calibration's ost.txt."""
    text = read_text(path, errors="replace")
    # OpenCV tells its syntax by the first characters.
    if start := re.search(r"^(%YAML[: ]1\.\d|<\?xml)", text, re.MULTILINE):
        return _file_storage(text[start.start() :])
    if re.search(r"^camera matrix\s*$", text, re.MULTILINE):
        found = {key: re.search(rf"^{key}\s*\n([-+.\deE\s]+)$", text, re.MULTILINE) for key in OST_KEYS}
        return {key: numbers[1].split() for key, numbers in found.items() if numbers}
    if "!!opencv-matrix" in text:
        return _file_storage(f"%YAML:1.0\n{text}")
    return parse_yaml(text.expandtabs() if text.lstrip().startswith("{") else text)  # JSON may hold tabs


def _file_storage(text: str) -> dict[Any, Any]:
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    except (cv2.error, SystemError) as error:  # the binding wraps a constructor's error in a SystemError
        raise OtherFormatError("OpenCV's FileStorage cannot parse it") from error
    content = _plain(storage.root())
    return content if isinstance(content, dict) else {}


def _plain(node: cv2.FileNode) -> Any:
    if node.isMap():
        return {key: _plain(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
    if node.isSeq():
        return [_plain(node.at(index)) for index in range(node.size())]
    return node.real() if node.isInt() or node.isReal() else node.string()
