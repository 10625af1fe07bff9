"""The simulated drone and its head, as shapes for rviz."""

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import BODY_FRAME
from pursuit_nodes.interfaces import Fields, xyz

MARKERS = "visualization_msgs/msg/MarkerArray"
BASE, HEAD = BODY_FRAME, "head_link"
CUBE, CYLINDER = 1, 3
# Frame, shape, centre and size in metres, and grey level. All lie behind the camera, which they would blind.
PARTS = (
    (BASE, CUBE, (-0.2, 0, -0.14), (0.4, 0.25, 0.04), 0.3),
    (BASE, CYLINDER, (-0.06, 0, -0.085), (0.06, 0.06, 0.07), 0.6),
    (HEAD, CUBE, (-0.08, 0, 0), (0.14, 0.1, 0.08), 0.9),
)


def head_markers(nanoseconds: int) -> Fields:
    markers = [
        {
            "header": Header(nanoseconds, frame),
            "ns": "head",
            "id": index,
            "type": shape,
            "pose": {"position": xyz(centre), "orientation": {"w": 1.0}},
            "scale": xyz(size),
            "color": {"r": grey, "g": grey, "b": grey, "a": 1.0},
            "frame_locked": True,
        }
        for index, (frame, shape, centre, size, grey) in enumerate(PARTS)
    ]
    return {"markers": markers}
