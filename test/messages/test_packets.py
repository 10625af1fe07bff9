import numpy as np
import pytest
from scenes import Wall

from pursuit_nodes import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.interfaces import COMPRESSED_IMAGE
from pursuit_nodes.messages.packets import Packet, pack, unpack
from pursuit_nodes.recordings.typestore import TYPES, serialise

WALL = Wall()
SHOT = FrameInfo(WALL.header(3), 1.5, 2.5, WALL.camera)


def test_arrays_of_any_layout_come_back_exactly_in_a_valid_message():
    rng = np.random.default_rng(0)
    frame, floats = rng.integers(0, 256, (721, 963, 3), np.uint8), rng.random((5, 7))
    arrays = [frame[0, 0], floats.T, frame, floats.astype(np.float32)[::2], floats > 0.5, np.empty((0, 2))]
    data = pack(Packet(SHOT, arrays))
    message = TYPES.deserialize_cdr(data, COMPRESSED_IMAGE)
    assert (serialise(message), Header.of(message)) == (data, SHOT.header)
    back = unpack(data)
    assert back.info == SHOT
    for array, sent in zip(back.content, arrays, strict=True):
        np.testing.assert_array_equal(array, sent)
        assert array.dtype == sent.dtype
        assert sent is frame or (array.flags.aligned and array.flags.writeable)  # as compiled kernels need


@pytest.mark.parametrize(
    "outline", ["jpeg", "[1]", '{"class": "pathlib:Path", "fields": {}}', '{"array": [0, 8, "|O", [1]]}']
)
def test_what_is_no_packet_is_refused(outline):
    message = WALL.compressed(0)
    message.format = outline
    with pytest.raises(InputError, match="same release"):
        unpack(serialise(message))
