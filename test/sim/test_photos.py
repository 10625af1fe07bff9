import cv2
import numpy as np
import pytest

from pursuit_nodes.errors import InputError
from pursuit_nodes.sim import photos
from pursuit_nodes.sim.photos import fingerprint, read_photo, read_photos, read_van_hateren
from pursuit_nodes.training.pictures import training_pictures


@pytest.mark.parametrize("suffix", [".iml", ".IMC"])
def test_van_hateren_files_are_big_endian_rows_from_the_top(tmp_path, suffix):
    content = bytearray(b"\x00\x64" * (1536 * 1024))
    content[2 * (1536 + 2) : 2 * (1536 + 3)] = b"\x01\x02"
    (tmp_path / f"imk00001{suffix}").write_bytes(content)
    raw = read_van_hateren(tmp_path / f"imk00001{suffix}")
    assert (raw.shape, raw[1, 2], raw[2, 1]) == ((1024, 1536), 258, 100)
    (photo,) = training_pictures(tmp_path, np.random.default_rng(0))
    assert (photo.shape, photo.dtype) == ((768, 1152, 3), np.uint8)


@pytest.mark.parametrize("grey", [False, True])
def test_a_dim_16_bit_photo_keeps_its_contrast(tmp_path, grey):
    cv2.imwrite(str(tmp_path / "dim.png"), np.tile(np.arange(200, dtype=np.uint16), (9, 1)))
    photo = read_photo(tmp_path / "dim.png", grey=grey)
    assert (photo.min(), photo.max()) == (0, 255)
    assert len(np.unique(photo)) > 100


def test_a_cut_van_hateren_file_is_refused(tmp_path):
    (tmp_path / "cut.iml").write_bytes(bytes(100))
    with pytest.raises(InputError, match="has 100 bytes"):
        read_photo(tmp_path / "cut.iml")


def test_a_large_collection_is_sampled_and_another_has_another_fingerprint(tmp_path, monkeypatch):
    monkeypatch.setattr(photos, "MAX_PHOTOS", 3)
    prints = {fingerprint(None)}
    for level in range(5):
        cv2.imwrite(str(tmp_path / f"{level}.png"), np.full((4, 4), level, np.uint8))
        prints.add(fingerprint(tmp_path))
    assert len(prints) == 6
    assert len({photo.max() for photo in read_photos(tmp_path, np.random.default_rng(0))}) == 3


def test_a_photo_is_read_whatever_its_name(tmp_path):
    path = tmp_path / "caf\udce9.png"
    path.write_bytes(cv2.imencode(".png", np.full((4, 6), 9, np.uint8))[1].tobytes())
    assert (read_photo(path) == 9).all()
