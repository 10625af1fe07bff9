"""`pursuit targets`"""

from argparse import Namespace
from pathlib import Path

import cv2

from pursuit_nodes.recordings.output_folder import OutputFolder
from pursuit_nodes.replay.chooser import choice_at, choice_picture, target_option


def main(arguments: Namespace) -> None:
    source = Path(arguments.input)
    choice = choice_at(arguments.input, dict(arguments.topic), arguments.fps, arguments.start or 0.0)
    name = f"{source.expanduser().resolve().stem}_{choice.start}s.png"
    output = OutputFolder(arguments.out, [name], arguments.overwrite, [source])
    with output.named_in_errors():
        (output.prepare() / name).write_bytes(cv2.imencode(".png", choice_picture(choice))[1].tobytes())
    for number, box in enumerate(choice.boxes, 1):
        print(f"{number}: --start {choice.start} {target_option(box)}")
    if not choice.boxes:
        print(f"Nothing is seen to move at {choice.start} s. Try another --start, or read x,y,w,h off the rulers.")
    print(f"Written to {output.path / name}")
