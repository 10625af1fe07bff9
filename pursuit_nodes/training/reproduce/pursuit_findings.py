"""Our numbers beside the pursuit paper's statements. Its text gives no accuracy, so each claim states its own test."""

from collections.abc import Mapping, Sequence

import numpy as np

from pursuit_nodes.training.reproduce.pursuit_chases import Strip, chase_scores
from pursuit_nodes.training.reproduce.pursuit_curves import (
    AS_PUBLISHED,
    FIGURE_3,
    SELECTIVITIES,
    UNGATED,
    Condition,
    Curve,
)
from pursuit_nodes.training.reproduce.report import Claim, Row

VERY_GOOD_ACCURACY = 0.9
ACCEPTABLE_ACCURACY = 0.7
HELD_SHARE = 0.9  # of the frames
PUBLISHED_VERDICTS = ("very good", "very good", "acceptable", "worse")  # for each of FIGURE_3


def tables(tests: np.ndarray, curves: Mapping[Condition, Curve], strips: Sequence[Strip]) -> dict[str, list[Row]]:
    def outcome(condition: Condition) -> Row:
        curve = curves[condition]
        good = tests[curve.accuracy.mean(0) >= VERY_GOOD_ACCURACY]
        return {
            "accuracy": curve.final,
            "deviation": float(curve.accuracy[:, -1].std(ddof=1)),
            "chance": condition.chance,
            f"saccades to {VERY_GOOD_ACCURACY}": int(good[0]) if len(good) else None,
        }

    return {
        f"Accuracy after {tests[-1]} saccades (Figure 3)": [
            {"encoder": condition.encoder, "range": condition.reach, **outcome(condition), "published": words}
            for condition, words in zip(FIGURE_3, PUBLISHED_VERDICTS, strict=True)
        ],
        "Selectivity; 0 is the control without gating": [
            {
                "alpha": round(condition.selectivity),
                "learnt from": float(curves[condition].learnt.mean()),
                "right": float(curves[condition].right.mean()),
                **outcome(condition),
            }
            for condition in SELECTIVITIES
        ],
        "Following a target (Figure 4)": _chase_rows(strips),
    }


def claims(curves: Mapping[Condition, Curve], strips: Sequence[Strip]) -> list[Claim]:
    simulated_1, simulated_2, video_1, video_2 = (curves[condition].final for condition in FIGURE_3)
    learnt, right = np.transpose([(curves[each].learnt.mean(), curves[each].right.mean()) for each in SELECTIVITIES])
    gated, ungated = curves[AS_PUBLISHED].final, curves[UNGATED].final
    rows = _chase_rows(strips)
    reachable = [row["on target"] >= HELD_SHARE for row in rows if row["within reach"] >= HELD_SHARE]
    return [
        Claim(
            "Trained on simulated motion, accuracy is very good in both ranges",
            f"both at least {VERY_GOOD_ACCURACY}",
            f"{simulated_1:.3f} and {simulated_2:.3f}",
            min(simulated_1, simulated_2) >= VERY_GOOD_ACCURACY,
        ),
        Claim(
            "An encoder trained on video does worse",
            "lower in both ranges",
            f"{video_1:.3f} and {video_2:.3f}",
            video_1 < simulated_1 and video_2 < simulated_2,
        ),
        Claim(
            "It is still acceptable in the smaller range",
            f"at least {ACCEPTABLE_ACCURACY}",
            f"{video_1:.3f}",
            video_1 >= ACCEPTABLE_ACCURACY,
        ),
        Claim(
            "The smaller range is more accurate",
            "higher, averaged over both encoders",
            f"{(simulated_1 + video_1) / 2:.3f} against {(simulated_2 + video_2) / 2:.3f}",
            simulated_1 + video_1 > simulated_2 + video_2,
        ),
        Claim(
            "Retinal constancy is what links motion to gaze",
            "with it above twice chance; without it, below",
            f"{gated:.3f} against {ungated:.3f}",
            gated > 2 * UNGATED.chance > ungated,
        ),
        Claim(
            "Higher selectivity leaves fewer but better samples",
            "the share learnt from falls and the share right rises, at each step of alpha",
            f"{learnt[0]:.3f} to {learnt[-1]:.3f}; {right[0]:.3f} to {right[-1]:.3f}",
            bool((np.diff(learnt) < 0).all() and (np.diff(right) > 0).all()),
        ),
        Claim(
            "It follows targets in video, within its range of motion",
            f"most targets within reach in {HELD_SHARE} of the frames are held as often",
            f"{sum(reachable)} of {len(reachable)}",
            2 * sum(reachable) > len(reachable) if reachable else None,
        ),
    ]


def _chase_rows(strips: Sequence[Strip]) -> list[Row]:
    """Of the chases that have labels."""
    return [
        {"video": strip.chase.name, **chase_scores(strip.path, strip.chase.truth)}
        for strip in strips
        if strip.chase.truth is not None
    ]
