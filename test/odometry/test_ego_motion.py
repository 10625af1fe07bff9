"""EgoMotion on rendered flights with known motion, with sensors that are noisy, late, absent or wrong."""

import pickle
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import pytest
from scenes import Wall, texture

from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse, rigid, turned
from pursuit_nodes.odometry.ego_motion import EgoMotion
from pursuit_nodes.sim.flight import random_flight

FPS = 10


@dataclass
class Clip:
    camera: Camera
    frames: list
    depths: list
    poses: list

    def __getitem__(self, order):
        return Clip(self.camera, *([each[i] for i in order] for each in (self.frames, self.depths, self.poses)))

    def run(self, frames=None, stamps=None, **readings):
        ego, frames = EgoMotion(self.camera), frames or self.frames
        stamps = 1.7e9 + np.arange(len(frames)) / FPS if stamps is None else stamps
        return [
            ego.update(frame, stamps[i], **{name: values[i] for name, values in readings.items()})
            for i, frame in enumerate(frames)
        ]

    def depth_ratio(self, estimate):
        """The median of the features' depths over the truth."""
        x, y = np.round(estimate.points).astype(int).T
        return np.median(estimate.depths / self.depths[estimate.index][y, x])

    def motions(self, estimate, poses=None):
        """This camera in the third last keyframe: by the estimate, or else by `poses`, and in truth."""
        earlier = [index for index in estimate.keyframes if index != estimate.index][-3:][0]
        poses = poses or {**estimate.keyframes, estimate.index: estimate.pose}
        return [inverse(each[earlier]) @ each[estimate.index] for each in (poses, self.poses)]

    def unit(self, estimate):
        """The estimate's lengths over the true ones."""
        ours, truth = self.motions(estimate)
        return np.linalg.norm(ours[:3, 3]) / np.linalg.norm(truth[:3, 3])

    def misalignment(self, estimate, poses=None):
        """Median pixels between where the two motions put the scene. The unit counts only if it should be metres."""
        ours, truth = self.motions(estimate, poses)
        ours[:3, 3] /= 1 if estimate.metric else self.unit(estimate)
        y, x = np.mgrid[10:240:20, 10:320:20].reshape(2, -1)
        points = self.camera.rays(np.column_stack([x, y])) * np.minimum(self.depths[estimate.index][y, x], 1e3)[:, None]
        ours, truth = (self.camera.project(points @ motion[:3, :3].T + motion[:3, 3]) for motion in (ours, truth))
        return np.median(np.linalg.norm(ours - truth, axis=1))


@cache
def flight(kind="forest", motion="forward", speed=2.5):
    return random_flight(5, kind, motion=motion, speed=speed, fps=FPS, altitude=1.6, field_of_view=70, duration=2.5)


def filmed(world, poses):
    views = [world.view(i / FPS, pose) for i, pose in enumerate(poses)]
    return Clip(world.camera, [as_grey(view.image) for view in views], [view.depth for view in views], poses)


@cache
def clip(*kind, count=20):
    return filmed(flight(*kind), [flight(*kind).pose(i / FPS) for i in range(count)])


@cache
def spin(moves=0):
    """A flight of so many frames, then a turn on the spot through more than the field of view."""
    poses = [flight().pose(i / FPS) for i in range(moves + 1)]
    return filmed(flight(), poses + [poses[-1] @ rigid(turned((0, 0.08 * i, 0.01 * i))) for i in range(1, 20)])


def jittered(poses, radians=0.004, metres=0.01):
    rng = np.random.default_rng(0)
    return [pose @ rigid(turned(rng.normal(0, radians, 3)), rng.normal(0, metres, 3)) for pose in poses]


def shift(estimate):
    return np.linalg.norm(estimate.step[:3, 3])


MOVES = [
    ("forest", "sideways", 2.0),
    ("street", "turning", 5.0),
    ("street", "backward", 3.0),
    ("room", "handheld", 0.6),
]


@pytest.mark.parametrize("kind", [(), *MOVES], ids=str)
def test_without_poses_the_motion_is_right_from_the_second_frame_and_the_unit_steady(kind):
    scene = clip(*kind)
    estimates = scene.run()[1:]
    units = [scene.unit(estimate) for estimate in estimates]
    assert all(estimate.reliable and not estimate.metric and estimate.epoch == 0 for estimate in estimates)
    assert max(units[2:]) / min(units[2:]) < 1.08
    # Sideways, a slight turn and an offset of all inverse depths cancel, which true depths cannot.
    assert np.mean([scene.misalignment(estimate) for estimate in estimates]) < (0.7 if "sideways" in kind else 0.25)
    assert scene.depth_ratio(estimates[-1]) == pytest.approx(units[-1], rel=0.06)


def test_five_frames_a_second_of_a_quick_flight_are_followed():
    scene = clip()[range(0, 20, 4)]
    last = scene.run()[-1]
    assert last.epoch == 0
    assert scene.misalignment(last) < 0.5


@pytest.mark.parametrize("kind", [(), MOVES[3]], ids=str)
def test_exact_poses_are_kept(kind):
    scene = clip(*kind)
    assert max(scene.misalignment(estimate) for estimate in scene.run(pose=scene.poses)[2:]) < 0.06


@pytest.mark.parametrize("late", [0.0, 0.04])
def test_noisy_and_late_poses_are_refined_and_keep_their_scale(late):
    scene = clip()
    given = jittered([flight().pose(i / FPS - late) for i in range(20)])
    estimates = scene.run(pose=given)[5:]
    refined, raw = (np.mean([scene.misalignment(each, poses) for each in estimates]) for poses in (None, given))
    assert refined < min(0.2, raw / 5)
    assert all(each.metric and scene.unit(each) == pytest.approx(1, abs=0.04) for each in estimates)


@pytest.mark.parametrize(
    "reset", [rigid(np.eye(3), (40, 0, 3)), rigid(turned((0, 0, 2.0))), rigid(np.eye(3), (0.5, 0.3, 0))]
)
@pytest.mark.parametrize("frames", [range(9, 20), [9]], ids=["reset", "spike"])
def test_a_jump_of_the_poses_is_not_taken_for_motion(reset, frames):
    scene = clip()
    given = [reset @ pose if i in frames else pose for i, pose in enumerate(scene.poses)]
    estimates = scene.run(pose=given)[5:]
    assert all(each.reliable and each.epoch == 0 for each in estimates)
    assert max(scene.misalignment(each) for each in estimates) < 0.4


def test_poses_for_another_mount_still_give_the_scale():
    scene = clip()
    estimates = scene.run(pose=[pose @ rigid(turned((1.5, 0, 0))) for pose in scene.poses])[5:]
    assert max(scene.misalignment(each) for each in estimates) < 0.3


def test_metres_outlast_a_short_gap_in_the_poses_but_not_a_long_one():
    scene = clip()
    given = [None if 6 <= i < 12 else pose for i, pose in enumerate(scene.poses)]
    given[14] = None
    estimates = scene.run(pose=given)[3:]
    assert all(each.metric and each.epoch == 0 and scene.misalignment(each) < 0.3 for each in estimates)
    slowly = scene.run(stamps=np.arange(20) * 0.45, pose=given)
    assert [each.metric for each in slowly[8:13]] == [True, True, False, False, True]
    assert slowly[12].epoch != slowly[11].epoch


@pytest.mark.parametrize("spike", [1, 20])
def test_a_speed_gives_metres(spike):
    scene = clip()
    speeds = [0, *(FPS * np.linalg.norm(np.diff(np.array(scene.poses)[:, :3, 3], axis=0), axis=1))]
    speeds[9] *= spike
    estimates = scene.run(speed=speeds)[2:]
    assert all(each.metric and scene.unit(each) == pytest.approx(1, abs=0.03) for each in estimates)


@pytest.mark.parametrize("speed", [None, 2 * 4.0 / Wall().camera.fx * FPS])
def test_a_flat_wall_that_slides_by_is_no_turn(speed):
    wall = Wall()
    ego = EgoMotion(wall.camera)
    last = [ego.update(as_grey(wall.frame(i)), i / FPS, speed=speed) for i in range(20)][-1]
    assert last.step[0, 3] > 0.99 * shift(last) > 0
    assert np.median(last.depths) == pytest.approx(shift(last) * wall.camera.fx / 2, rel=0.05)
    assert speed is None or np.median(last.depths) == pytest.approx(wall.distance, rel=0.05)


@pytest.mark.parametrize("since", [0, 20])
@pytest.mark.parametrize("sensor", ["frozen", "trembling", "speed"])
@pytest.mark.parametrize("world", ["wall", "forest"])
def test_odometry_that_stalls_does_not_shrink_the_metres(world, sensor, since):
    if world == "wall":
        wall, count = Wall(), range(70)
        depth = np.full((240, 320), wall.distance)
        scene = Clip(wall.camera, [as_grey(wall.frame(i)) for i in count], [depth] * 70, [wall.pose(i) for i in count])
    else:
        scene = clip()[[*range(20), *range(18, 0, -1), *range(20), *range(18, 6, -1)]]
    stalled = range(since + 1, 55)
    poses = [scene.poses[since] if i in stalled else pose for i, pose in enumerate(scene.poses)]
    speeds = [0, *(FPS * np.linalg.norm(np.diff(np.array(scene.poses)[:, :3, 3], axis=0), axis=1))]
    readings = {
        "frozen": {"pose": poses},
        "trembling": {"pose": jittered(poses, 0, 0.001)},
        "speed": {"speed": [0 if i in stalled else speed for i, speed in enumerate(speeds)]},
    }
    estimates = scene.run(**readings[sensor])
    in_metres = [scene.depth_ratio(each) for each in estimates if each.metric and len(each.depths)]
    assert in_metres == pytest.approx([1] * len(in_metres), abs=0.2)
    assert not estimates[54].metric
    assert len(estimates[54].depths) > 30
    assert estimates[-1].metric
    assert len(estimates[-1].depths) > 30


@pytest.mark.parametrize("posed", [False, True])
def test_a_turn_on_the_spot_has_no_translation(posed):
    scene = spin()
    estimates = scene.run(**({"pose": jittered(scene.poses)} if posed else {}))
    assert all(each.reliable and shift(each) == 0 and not len(each.depths) for each in estimates)
    turn = (inverse(estimates[0].pose) @ estimates[-1].pose)[:3, :3]
    assert turn == pytest.approx((inverse(scene.poses[0]) @ scene.poses[-1])[:3, :3], abs=0.005)


@pytest.mark.parametrize("posed", [False, True])
def test_a_turn_on_the_spot_after_a_flight_invents_no_motion(posed):
    scene = spin(8)
    estimates = scene.run(**({"pose": jittered(scene.poses)} if posed else {}))
    assert max(map(shift, estimates[9:])) < 0.1 * shift(estimates[8])


def test_the_baselines_and_the_unit_outlast_a_hover():
    scene = clip()[[*range(10), *[9] * 40, *range(10, 15)]]
    rng = np.random.default_rng(0)
    estimates = scene.run([cv2.add(frame, rng.integers(0, 8, frame.shape, np.uint8)) for frame in scene.frames])
    assert max(map(shift, estimates[11:50])) < 0.02 * shift(estimates[9])
    assert min(estimates[49].keyframes) < 6
    assert scene.unit(estimates[-1]) == pytest.approx(scene.unit(estimates[9]), rel=0.03)


def test_a_vehicle_before_a_hovering_camera_is_no_motion():
    scene = clip()[[0] * 15]
    frames = [frame.copy() for frame in scene.frames]
    for i, frame in enumerate(frames):
        frame[110:200, 20 + 5 * i :][:, :130] = as_grey(texture(130, 90))
    assert all(shift(each) == 0 and each.step == pytest.approx(np.eye(4), abs=1e-3) for each in scene.run(frames))


def test_a_vehicle_in_view_does_not_bend_the_path():
    scene = clip()
    frames = [frame.copy() for frame in scene.frames]
    for i, frame in enumerate(frames):
        frame[60:150, 10 + 6 * i :][:, :130] = as_grey(texture(130, 90))
    last = scene.run(frames)[-1]
    assert scene.misalignment(last) < 0.4


def test_an_attitude_carries_the_features_through_a_sudden_roll():
    poses = [flight().pose(i / FPS) @ rigid(turned((0, 0, 0.8 * (i > 3)))) for i in range(7)]
    scene, level = filmed(flight(), poses), turned((0.3, 1, 2))
    assert not scene.run()[4].reliable
    estimates = scene.run(attitude=[level @ pose[:3, :3] for pose in jittered(poses)])
    assert all(each.reliable for each in estimates)
    assert scene.misalignment(estimates[-1]) < 0.3


@pytest.mark.parametrize("posed", [False, True])
@pytest.mark.parametrize(
    "damage",
    [np.zeros_like, np.flipud, lambda frame: np.random.default_rng(0).integers(0, 256, frame.shape, np.uint8)],
    ids=["black", "scrambled", "snow"],
)
def test_a_glitched_frame_is_passed_over(damage, posed):
    scene = clip()[range(14)]
    frames = [np.ascontiguousarray(damage(frame)) if i in (7, 10) else frame for i, frame in enumerate(scene.frames)]
    estimates = scene.run(frames, **({"pose": scene.poses} if posed else {}))
    assert [each.index for each in estimates if not each.reliable] == [7, 10]
    assert estimates[-1].epoch == 0
    assert not {7, 10} & set(estimates[-1].keyframes)
    assert shift(estimates[8]) == pytest.approx(2 * shift(estimates[6]), rel=0.1)
    assert scene.misalignment(estimates[8]) < 0.3


def test_after_a_cut_the_scene_depth_carries_the_unit():
    estimates = clip().run(clip().frames[:8] + clip(*MOVES[3]).frames[:6])
    assert [each.reliable for each in estimates[7:10]] == [True, False, True]
    assert estimates[9].epoch == estimates[7].epoch + 1
    assert np.mean(1 / estimates[9].depths) == pytest.approx(np.mean(1 / estimates[7].depths), rel=0.2)


def test_with_poses_a_view_without_features_is_bridged():
    scene = clip()
    shade = np.tile(np.linspace(100, 140, 320).astype(np.uint8), (240, 1))
    estimates = scene.run([shade if 5 <= i < 12 else frame for i, frame in enumerate(scene.frames)], pose=scene.poses)
    assert all(each.reliable and each.epoch == 0 and scene.misalignment(each) < 0.1 for each in estimates[6:])


def test_time_may_stand_still_and_a_step_back_starts_afresh():
    scene = clip()[range(8)]
    estimates = scene.run(stamps=[5.0, 5.0, 5.0, 5.1, 5.1, 1.0, 1.1, 1.2], pose=scene.poses)
    assert [each.epoch for each in estimates] == [0] * 5 + [1] * 3
    assert max(scene.misalignment(estimates[i]) for i in (4, 7)) < 0.1


def test_runs_repeat_exactly_though_the_frame_buffer_is_reused_and_memory_is_flat():
    scene = clip()[[*range(20), *range(18, 0, -1)] * 4]
    ego, buffer, sizes = EgoMotion(scene.camera), np.empty((240, 320), np.uint8), []
    for frame, expected in zip(scene.frames, scene.run(), strict=True):
        buffer[:] = frame
        assert np.array_equal(ego.update(buffer, 1.7e9 + expected.index / FPS).pose, expected.pose)
        sizes.append(len(pickle.dumps(ego)))
    assert max(sizes[-38:]) < 1.1 * max(sizes[:38])


@pytest.mark.parametrize("size", [(1, 1), (16, 4), (40, 30)])
def test_tiny_pictures_give_finite_poses(size):
    ego, wide = EgoMotion(Camera.from_field_of_view(*size, 60)), as_grey(texture(60, 30))
    for i in range(6):
        frame = wide[: size[1], i : i + size[0]].copy()
        assert np.isfinite(ego.update(frame, i / FPS, rigid(np.eye(3), (0.1 * i, 0, 0)) if i > 2 else None).pose).all()
