"""A tree of named frames, as TF describes it. It serves bags and machines without tf2 alike."""

import numpy as np

from pursuit_nodes.geometry.pose_buffer import PoseBuffer
from pursuit_nodes.geometry.poses import inverse


class TransformTree:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._links: dict[str, np.ndarray | PoseBuffer] = {}

    def add(self, parent: str, child: str, stamp: float | None, pose: np.ndarray) -> None:
        """Set the 4x4 pose of `child` in `parent`; for all time if `stamp` is None."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        link = self._links.get(child)
        if stamp is None:
            link = pose
        else:
            if not isinstance(link, PoseBuffer) or self._parents[child] != parent:
                link = PoseBuffer()
            link.add(stamp, pose)
        self._parents[child], self._links[child] = parent, link

    def places(self, frame: str) -> bool:
        return frame in self._parents

    def connects(self, reference: str, frame: str) -> bool:
        return self._paths(reference, frame) is not None

    def newest(self, reference: str, frame: str) -> float:
        """The stamp up to which every link between two connected frames has been heard."""
        return min((link.newest for link in self._moving_links(reference, frame)), default=np.inf)

    def lead(self, reference: str, frame: str, stamp: float) -> float:
        """The largest `PoseBuffer.lead` of the links between two frames."""
        return max((link.lead(stamp) for link in self._moving_links(reference, frame)), key=abs, default=0.0)

    def lookup(self, reference: str, frame: str, stamp: float) -> np.ndarray | None:
        """The pose of `frame` in `reference`; None if they are not connected at `stamp`."""
        paths = self._paths(reference, frame)
        if paths is None:
            return None
        first, second = (self._chain(path, stamp) for path in paths)
        return None if first is None or second is None else inverse(first) @ second

    def _moving_links(self, reference: str, frame: str) -> list[PoseBuffer]:
        down, up = self._paths(reference, frame) or ([], [])
        return [link for name in down + up if isinstance(link := self._links[name], PoseBuffer)]

    def _chain(self, path: list[str], stamp: float) -> np.ndarray | None:
        pose = np.eye(4)
        for link in map(self._links.__getitem__, path):
            step = link.at(stamp) if isinstance(link, PoseBuffer) else link
            if step is None:
                return None
            pose = step @ pose
        return pose

    def _paths(self, reference: str, frame: str) -> tuple[list[str], list[str]] | None:
        """The frames from each of the two up to, and without, their nearest common ancestor."""
        first, second = self.ancestry(reference), self.ancestry(frame)
        common = next((name for name in second if name in first), None)
        return None if common is None else (first[: first.index(common)], second[: second.index(common)])

    def ancestry(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        names = [frame.lstrip("/")]
        while names[-1] in self._parents and self._parents[names[-1]] not in names:
            names.append(self._parents[names[-1]])
        return names
