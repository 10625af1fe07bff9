"""Fitting a calibration to the pictures that come, whose size, shape or orientation may be another."""

from dataclasses import dataclass, replace

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.pixel_layout import PixelLayout

UNSTATED_SIZE = (1, 1)  # of a calibration that gives none
SHAPE_TOLERANCE = 0.02
LEAST_SIZE_ERROR = 1.4  # the ratio by which K must miss the picture's centre to belong to another resolution
CENTRE_TOLERANCE = 0.12  # by which a principal point may differ from the centre's coordinates


@dataclass(frozen=True)
class CameraFit:
    """`camera` is the upright picture's. `of_stored`: the calibration is of the picture before it was turned."""

    camera: Camera
    of_stored: bool
    assumed: bool = False
    remark: str = ""


def fit_camera(calibrated: Camera, width: int, height: int, layout: PixelLayout, cropped: bool) -> CameraFit:
    """For an upright picture of this size. If it is known to be `cropped`, its principal point may lie anywhere."""
    stored = (height, width) if layout.transposed else (width, height)
    if (calibrated.width, calibrated.height) == UNSTATED_SIZE:
        wide = (calibrated.cx > calibrated.cy) == (stored[0] > stored[1])
        size = stored if wide else (width, height)
        calibrated = replace(calibrated, width=size[0], height=size[1])
    scale = None if cropped else _missing_scale(calibrated)
    if scale:
        size = calibrated.width, calibrated.height
        calibrated = replace(calibrated, width=round(size[0] / scale), height=round(size[1] / scale)).resized(*size)
    if _has_shape(calibrated, *stored, layout.stored_aspect):
        fit = CameraFit(layout.upright_camera(calibrated.resized(*stored)), True)
    elif _has_shape(calibrated, width, height, layout.aspect):
        fit = CameraFit(calibrated.resized(width, height), False)
    else:
        sizes = f"{calibrated.width}x{calibrated.height}, not {stored[0]}x{stored[1]}"
        remark = f"the calibration is for another shape of picture ({sizes}), so its middle is assumed to be shown"
        return CameraFit(layout.upright_camera(_centred(calibrated, *stored, layout.stored_aspect)), True, True, remark)
    if scale:
        remark = f"the calibration's centre belongs to another resolution, so its matrix was scaled by {scale:.3g}"
        return replace(fit, assumed=max(scale, 1 / scale) % 0.5 > 1e-9, remark=remark)
    return fit


def _has_shape(camera: Camera, width: int, height: int, pixel_aspect: float) -> bool:
    """Whether it has the shape of these pixels, as they are or as a player shows them."""
    ratio = camera.width * height / (camera.height * width)
    return min(abs(ratio - 1), abs(ratio / pixel_aspect - 1)) <= SHAPE_TOLERANCE


def _missing_scale(camera: Camera) -> float | None:
    """The factor that brings a principal point far off to the centre, as when a driver bins K twice or not at all."""
    if min(camera.cx, camera.cy) <= 0:
        return None
    across, down = camera.width / (2 * camera.cx + 1), camera.height / (2 * camera.cy + 1)
    ratio = max(across, 1 / across)
    if ratio < LEAST_SIZE_ERROR or abs(down / across - 1) > CENTRE_TOLERANCE:
        return None
    usual = round(2 * ratio) / 2
    ratio = usual if abs(usual / ratio - 1) < CENTRE_TOLERANCE / 2 else ratio
    return ratio if across > 1 else 1 / ratio


def _centred(camera: Camera, width: int, height: int, pixel_aspect: float) -> Camera:
    """The middle of its view, unstretched, as a camera's other video modes show it."""
    if (camera.width - camera.height) * (width * pixel_aspect - height) < 0:  # turned, and nothing says which way
        camera = PixelLayout(transposed=True).upright_camera(camera)
        camera = replace(camera, cx=(camera.width - 1) / 2, cy=(camera.height - 1) / 2)
    shown_width = width * pixel_aspect
    cut = camera.width == shown_width or camera.height == height
    scale = 1.0 if cut else max(shown_width / camera.width, height / camera.height)
    sx, sy = scale / pixel_aspect, scale
    cx = (camera.cx - (camera.width - 1) / 2) * sx + (width - 1) / 2
    cy = (camera.cy - (camera.height - 1) / 2) * sy + (height - 1) / 2
    return replace(camera, width=width, height=height, fx=camera.fx * sx, fy=camera.fy * sy, cx=cx, cy=cy)
