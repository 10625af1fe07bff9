from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints
from zlib import crc32

import numpy as np
import pytest
from scenes import Wall

from pursuit_nodes import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.messages.packets import CONTENTS, VERSION, packet_fields, packet_from
from pursuit_nodes.packet import Packet
from pursuit_nodes.recordings.typestore import TYPES, build, serialise
from pursuit_nodes.tracking.packets import MotionCode

WALL = Wall()
INFO = FrameInfo(WALL.header(3), 1.5, 2.5, WALL.camera)
BYTES = "std_msgs/msg/UInt8MultiArray"


def sent(content):
    return TYPES.deserialize_cdr(serialise(build(BYTES, **packet_fields(Packet(INFO, content)))), BYTES)


def test_arrays_of_any_layout_come_back_exactly():
    rng = np.random.default_rng(0)
    frame, floats = rng.integers(0, 256, (721, 963, 3), np.uint8), rng.random((5, 7))
    for code in (frame[0, 0], floats.T, floats.astype(np.float32)[::2], floats > 0.5, np.empty((0, 2))):
        back = packet_from(sent(MotionCode(1.5, frame, 2, code, (0.5, 7.0))))
        assert (back.info, back.content.centre) == (INFO, (0.5, 7.0))
        np.testing.assert_array_equal(back.content.frame, frame)
        np.testing.assert_array_equal(back.content.code, code)
        assert back.content.code.dtype == code.dtype
        assert back.content.code.flags.aligned  # as compiled kernels need
        assert back.content.code.flags.writeable


def test_a_packet_has_a_fixed_tag_and_names_no_class():
    tag, outline = (dimension.label for dimension in sent(MotionCode(1.5, WALL.frame(0))).layout.dim)
    assert tag == "pursuit_nodes/motion_code/1"
    assert "MotionCode" not in outline


def test_the_version_rises_when_the_fields_change():
    def layout(hint):
        kinds = filter(is_dataclass, (hint, *get_args(hint)))
        return [(entry.name, layout(get_type_hints(kind)[entry.name])) for kind in kinds for entry in fields(kind)]

    assert (VERSION, crc32(repr(list(map(layout, (Packet, *CONTENTS.values())))).encode())) == (1, 3063997313)


@pytest.mark.parametrize(
    ("tag", "outline"),
    [
        ("pursuit_nodes/motion_code/0", None),
        (None, "jpeg"),
        (None, "[1]"),
        (None, '{"info": {"class": "pathlib:Path"}}'),
        (None, '{"info": null, "content": {"array": [0, 8, "|O", [1]]}}'),
    ],
)
def test_what_is_no_packet_of_this_release_is_refused(tag, outline):
    message = sent(MotionCode(1.5, WALL.frame(0)))
    for dimension, label in zip(message.layout.dim, (tag, outline), strict=True):
        dimension.label = label or dimension.label
    with pytest.raises(InputError, match="same release"):
        packet_from(message)
