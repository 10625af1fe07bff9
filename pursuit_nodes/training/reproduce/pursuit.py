"""The experiments of Yogeswaran and Payeur (2017), from pictures and video to a report."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from zlib import crc32

import numpy as np
from tqdm import tqdm

from pursuit_nodes.errors import InputError
from pursuit_nodes.sim.flight import KINDS, random_flight
from pursuit_nodes.sim.photos import VAN_HATEREN_SHAPE, read_photos
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.pictures import training_pictures
from pursuit_nodes.training.pursuit_rbms.train import ENCODER_BATCHES, HELD_OUT_EVERY, MovingPatches, train_encoder
from pursuit_nodes.training.reproduce import pursuit_plots as plots
from pursuit_nodes.training.reproduce.footage import Video, read_video, render_video
from pursuit_nodes.training.reproduce.pursuit_chases import (
    RENDERED_CHASE_FRAMES,
    RENDERED_SIZES_PX,
    Chase,
    follow,
    rendered_chase,
)
from pursuit_nodes.training.reproduce.pursuit_curves import (
    SIMULATED_SOURCE,
    VIDEO_SOURCE,
    by_condition,
    run_trial,
    saccades_at_tests,
)
from pursuit_nodes.training.reproduce.pursuit_findings import claims, tables
from pursuit_nodes.training.reproduce.pursuit_video import VIDEO_WIDTH_PX, VideoPatches
from pursuit_nodes.training.reproduce.report import Report, Setup

FIGURES = ("accuracy", "selectivity", "filters_simulated", "filters_video", "strips")
QUICK_EFFORT = 0.2
TRIALS = 5
RENDERED_VIDEOS = 60
RENDERED_VIDEO_FRAMES = 12


def reproduce(setup: Setup, held_out: Path | None = None, chases: Sequence[Chase] = ()) -> Report:
    """At full effort each trial trains its encoders and gaze RBMs afresh. The first trial's models are shown."""
    rng = np.random.default_rng(setup.seed)
    seen, unseen = _pictures(setup.photos, held_out, rng)
    patches = MovingPatches(seen), MovingPatches(unseen)
    videos = [read_video(path, VIDEO_WIDTH_PX, 2) for path in setup.videos] or _rendered_videos(setup.effort, rng)
    sources = {SIMULATED_SOURCE: patches[0].pairs, VIDEO_SOURCE: VideoPatches(videos).pairs}
    data = [seen, unseen, *(video.frames for video in videos)]
    recipe = {"effort": setup.effort, "data": [sum(crc32(image.tobytes()) for image in part) for part in data]}

    # A half-trained encoder would belie the paper, so less effort trains fewer of them, which the trials share.
    pairs = min(math.ceil(setup.effort * TRIALS), TRIALS)
    tests, batches = saccades_at_tests(setup.effort), math.ceil(setup.effort * TRIALS * ENCODER_BATCHES / pairs)
    encoders, trials = [], []
    for trial in range(TRIALS):
        folder, seed = setup.folder / f"trial_{trial + 1}", TRIALS * setup.seed + trial
        if trial < pairs:
            kept = {name: Checkpoints(folder / name.replace(" ", "_"), seed, recipe) for name in sources}
            encoders.append({name: train_encoder(sources[name], kept[name], batches, setup.device) for name in sources})
        trials.append(run_trial(encoders[trial % pairs], patches, tests, Checkpoints(folder, seed, recipe)))
    curves = by_condition(trials)

    length = math.ceil(RENDERED_CHASE_FRAMES * min(1, setup.effort / QUICK_EFFORT))
    to_follow = chases or [rendered_chase(*size, length) for size in RENDERED_SIZES_PX]
    strips = [follow(chase, setup.folder / "trial_1") for chase in tqdm(to_follow, "chases")]
    figures = (
        plots.accuracy(tests, curves),
        plots.selectivity(tests, curves),
        *(plots.filter_pairs(encoder, name) for name, encoder in encoders[0].items()),
        plots.frame_strips(strips),
    )
    stand_ins = {
        "Procedural pictures stand in for natural ones; give --photos.": setup.photos,
        "Rendered flights stand in for natural video; give --videos.": setup.videos,
        "A rendered ball stands in for real targets; give --sequences or --follow.": chases,
    }
    notes = [note for note, given in stand_ins.items() if not given]
    if setup.effort < 1:
        notes.append("The trials share encoders and see fewer saccades, so judge the paper by a full run.")
    return Report(
        tables(tests, curves, strips), claims(curves, strips), dict(zip(FIGURES, figures, strict=True)), notes
    )


def _pictures(
    photos: Path | None, held_out: Path | None, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Those to learn from, and those to test on."""
    read = partial(read_photos, rng=rng, shorter_side=VAN_HATEREN_SHAPE[0], grey=True)
    pictures = training_pictures(None, rng) if photos is None else read(photos)
    if held_out is not None:
        return pictures, read(held_out)
    if len(pictures) < 2:
        raise InputError(f"{photos} has one photo, which leaves none to test on; add more, or give --held-out")
    return [each for index, each in enumerate(pictures) if index % HELD_OUT_EVERY], pictures[::HELD_OUT_EVERY]


def _rendered_videos(effort: float, rng: np.random.Generator) -> list[Video]:
    """Short flights of every kind and motion."""
    kinds = np.resize(list(KINDS), math.ceil(effort * RENDERED_VIDEOS)).tolist()
    flights = (random_flight(int(rng.integers(2**62)), kind, None, VIDEO_WIDTH_PX, 120, fps=30) for kind in kinds)
    return [render_video("rendered", flight, RENDERED_VIDEO_FRAMES) for flight in tqdm(flights, "videos", len(kinds))]
