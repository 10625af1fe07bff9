"""What a click and `auto_select` take on the real sequences, against the labelled box."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from detections import load

from pursuit_nodes import Tracker
from pursuit_nodes.evaluation.tracking import tracking_sequences
from pursuit_nodes.evaluation.tracking_scores import overlaps

PEOPLE = ("basketball", "crossing", "group", "mountainbike", "person", "wakeboard")
START_FRAMES = range(10, 170, 30)
CLICK_HEIGHTS = (0.3, 0.5, 0.7)  # down the middle of the label
AUTO_FRAMES = 30  # that it has for a choice
SHORT_SHARE = 0.75  # of the label's height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path, nargs="+", help="labelled sequences, or folders of them")
    cv2.setNumThreads(1)
    pairs: dict[str, list] = {"click on a person": [], "click on another thing": [], "auto": []}
    tracker = Tracker()
    for folder in tracking_sequences(parser.parse_args().sequences):
        frames, stamps, truth = load(folder, START_FRAMES.stop + AUTO_FRAMES)
        clicks = pairs["click on a person" if any(word in folder.name for word in PEOPLE) else "click on another thing"]
        for start in START_FRAMES:
            if start + AUTO_FRAMES > len(frames) or np.isnan(truth[start : start + AUTO_FRAMES]).any():
                continue
            for height in CLICK_HEIGHTS:
                pixel = truth[start, :2] + truth[start, 2:] * (0.5, height)
                clicks.append((tracker.start_at(frames[start], pixel).box, truth[start]))
            watcher = Tracker(auto_select=True)
            seen = ((watcher.update(frames[n], stamps[n]).box, truth[n]) for n in range(start, start + AUTO_FRAMES))
            pairs["auto"].append(next((pair for pair in seen if pair[0]), (None, truth[start])))
    print("| | tries | chose | on the label | IoU over 0.5 | too short | mean IoU |\n" + "| --- " * 7 + "|")
    for name, tries in pairs.items():
        found, labels = (
            np.array([(box or (np.nan,) * 4, label) for box, label in tries]).reshape(-1, 2, 4).swapaxes(0, 1)
        )
        overlap = np.nan_to_num(overlaps(found, labels))
        short = (overlap > 0) & (found[:, 3] < SHORT_SHARE * labels[:, 3])
        counts = (np.sum(each) for each in (np.isfinite(found[:, 0]), overlap > 0, overlap > 0.5, short))
        print(f"| {name} | {len(tries)} |", " | ".join(map(str, counts)), f"| {overlap.mean():.2f} |")


if __name__ == "__main__":
    main()
