"""The experiments of Feinman's thesis, from rendered forests and drone footage to a report."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pursuit_nodes.depth.depth_map import CONFIDENT, DepthMap
from pursuit_nodes.depth.estimator import DepthEstimator
from pursuit_nodes.depth.paper.motion_model import CENTRE, FRAMES
from pursuit_nodes.sim.flight import random_flight
from pursuit_nodes.training.paper_dbn.clips import FPS, clips_of, forward_flight
from pursuit_nodes.training.paper_dbn.train import r_squared, render_study
from pursuit_nodes.training.reproduce import depth_plots as plots
from pursuit_nodes.training.reproduce.depth_models import (
    DBN,
    LINEAR,
    RANDOM,
    RBM,
    SMOOTHED,
    SPARSE,
    Model,
    train_models,
)
from pursuit_nodes.training.reproduce.footage import Video, read_video, render_video
from pursuit_nodes.training.reproduce.report import Claim, Report, Row, Setup

FIGURES = ("scores", "predictions", "footage")
QUICK_EFFORT = 0.1
PUBLISHED_R2 = {LINEAR: 0.240, RANDOM: 0.252, RBM: 0.302}
PUBLISHED_WORDS = {SPARSE: "does not converge", DBN: "well above linear", SMOOTHED: "about 0.04 more"}
PUBLISHED_MRF_GAIN = 0.04
LOG_SCORE, DEPTH_SCORE = "R2 of log depth", "R2 of depth"
EXAMPLES = 4
CLIPS_A_VIDEO = 5
FOOTAGE_WIDTH_PX = 480


def reproduce(setup: Setup) -> Report:
    videos = [read_video(path, FOOTAGE_WIDTH_PX, FRAMES) for path in setup.videos] or [_rendered_video(setup.seed)]
    study = render_study(setup.folder, setup.photos, setup.seed, setup.effort)
    models = train_models(study, setup.folder, setup.device)

    truth = study.test.truth()
    maps = {name: np.array(list(map(model, study.test.maps()))) for name, model in tqdm(models.items(), "scoring")}
    scores = {name: _scores(estimate, truth) for name, estimate in maps.items()}
    published: dict[str, float | str] = {**PUBLISHED_R2, **PUBLISHED_WORDS}
    footage = [(video, read_depths(video, setup.folder)) for video in videos]
    tables = {
        f"{len(truth)} clips of forests never seen (Figure 11, section 5.5)": [
            {"model": name, **scores[name], "published": published[name]} for name in models
        ],
        "Footage, which has no true depth (section 7)": [_footage_row(v.name, read.values()) for v, read in footage],
    }

    rng = np.random.default_rng([setup.seed, EXAMPLES])
    examples = [("", _example(models, setup.photos, rng)) for _ in range(EXAMPLES)]
    strips = []
    for video, read in footage:
        strips.append((video.name, [(f"frame {number}", video.frames[number]) for number in read]))
        strips.append(("", [("", each.depth) for each in read.values()]))
    figures = plots.scores(scores, PUBLISHED_R2), plots.panels(examples), plots.panels(strips)
    stand_ins = {
        "The forests have procedural textures only; give --photos.": setup.photos,
        "A rendered street stands in for real drone footage; give --videos.": setup.videos,
    }
    notes = [note for note, given in stand_ins.items() if not given]
    findings = claims(scores, mean_gain(maps[DBN], maps[SMOOTHED], truth))
    return Report(tables, findings, dict(zip(FIGURES, figures, strict=True)), notes)


def mean_gain(before: np.ndarray, after: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Section 6's measure: the rise in R² of each map (clips, h, w) on its own, averaged."""
    pairs = [(_scores(old, true), _scores(new, true)) for old, new, true in zip(before, after, truth, strict=True)]
    return {key: float(np.mean([new[key] - old[key] for old, new in pairs])) for key in (LOG_SCORE, DEPTH_SCORE)}


def claims(scores: Mapping[str, Mapping[str, float]], mrf_gain: Mapping[str, float]) -> list[Claim]:
    """Judged on log depth, which is what the models are fitted to."""
    linear, random, rbm, sparse, dbn = (scores[name][LOG_SCORE] for name in (LINEAR, RANDOM, RBM, SPARSE, DBN))
    gain = mrf_gain[LOG_SCORE]
    gains = f"{gain:+.3f} ({mrf_gain[DEPTH_SCORE]:+.3f} of depth itself)"
    return [
        Claim("The DBN beats linear regression", "a higher R2", f"{dbn:.3f} against {linear:.3f}", dbn > linear),
        Claim(
            "An RBM's features beat the raw inputs and random features",
            "a higher R2 than both",
            f"{rbm:.3f} against {linear:.3f} and {random:.3f}",
            rbm > max(linear, random),
        ),
        Claim(
            "From sparse random weights the network finds no meaningful solution",
            "no better than linear regression",
            f"{sparse:.3f} against {linear:.3f}; the DBN has {dbn:.3f}",
            not sparse > linear,
        ),
        Claim("The MRF improves the maps", "a mean gain in each frame's R2", gains, gain > 0),
        Claim(
            f"That gain is about {PUBLISHED_MRF_GAIN}",
            "within half of it",
            gains,
            abs(gain - PUBLISHED_MRF_GAIN) <= PUBLISHED_MRF_GAIN / 2,
        ),
    ]


def read_depths(video: Video, weights: Path) -> dict[int, DepthMap]:
    """Section 7: evenly spaced clips through the `paper` preset, from the pictures alone. By their frames' numbers."""
    maps = {}
    for first in np.unique(np.linspace(0, len(video.frames) - FRAMES, CLIPS_A_VIDEO).astype(int)).tolist():
        estimator = DepthEstimator(video.camera, "paper", weights=str(weights))
        for number in range(first, first + FRAMES):
            maps[first + CENTRE] = estimator.update(video.frames[number], number / FPS)
    return maps


def _scores(log_depth: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {LOG_SCORE: r_squared(log_depth, truth), DEPTH_SCORE: r_squared(np.exp(log_depth), np.exp(truth))}


def _footage_row(name: str, maps: Collection[DepthMap]) -> Row:
    """Over ground, the top of the view should read as farther than the bottom."""
    top, _, bottom = np.array_split(np.array([each.depth for each in maps]), 3, axis=1)
    return {
        "video": name,
        "clips": len(maps),
        "confident share": float(np.mean([each.confidence >= CONFIDENT for each in maps])),
        "depth of top third / bottom third": float(np.nanmedian(top) / np.nanmedian(bottom)),
    }


def _example(models: Mapping[str, Model], photos: Path | None, rng: np.random.Generator) -> list[plots.Panel]:
    """A new forest, taken as it comes."""
    flight = forward_flight(rng, photos)
    c2, truth = next(clips_of(flight))
    maps = {"truth": truth} | {name: models[name](c2) for name in (LINEAR, SPARSE, DBN, SMOOTHED)}
    return [("frame", flight.view(CENTRE / flight.fps).image), *((name, np.exp(each)) for name, each in maps.items())]


def _rendered_video(seed: int) -> Video:
    flight = random_flight(seed, "street", motion="forward", fps=FPS, speed=6.0, altitude=2.0)
    return render_video("rendered street", flight, 3 * FRAMES)
