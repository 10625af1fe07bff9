"""`pursuit babble`"""

from argparse import Namespace
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from tqdm import tqdm

from pursuit_nodes.control.babbling.babbler import Babbler
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.interruption import deferred_interrupt
from pursuit_nodes.nodes.babbler import babble
from pursuit_nodes.nodes.parameters import overrides
from pursuit_nodes.nodes.process import ros_context
from pursuit_nodes.parameters import fields_of, read_parameter_file, values_for
from pursuit_nodes.recordings.output_folder import OutputFolder, files_named_in
from pursuit_nodes.stages import COMMANDER
from pursuit_nodes.tracking.rbms import MODEL, load_rbms
from pursuit_nodes.weights import write_atomically

HEAD_FILE = "head.yaml"
GOOD_ENOUGH_SHARE = 0.85  # of the present layer's score


def main(arguments: Namespace) -> None:
    ros = ["--ros-args", *(["--params-file", str(arguments.head)] if arguments.head else []), *arguments.ros[1:]]
    files = [Path(name) for flag, name in pairwise(ros) if flag == "--params-file"]
    sections = read_parameter_file(arguments.head) if arguments.head else {}
    typed = dict(word.split(":=", 1) for word in ros if ":=" in word)
    named = files_named_in([typed, *(values for file in files for values in read_parameter_file(file).values())])
    inputs = [*files, *named, arguments.weights]
    folder = OutputFolder(arguments.out, [HEAD_FILE, f"{MODEL}.safetensors"], arguments.overwrite, inputs)
    encoder, present = load_rbms(arguments.weights or "")
    babbler = Babbler(encoder, arguments.seconds, arguments.seed)

    shape = "babbling {bar} {n:.0f} of {total:.0f} s"
    with (
        ros_context(ros, (COMMANDER, "babbler")),
        deferred_interrupt() as stop,
        tqdm(total=babbler.seconds, bar_format=shape, disable=None) as bar,
    ):
        commander, remarks = babble(babbler, stop, lambda seconds: bar.update(min(seconds, babbler.seconds) - bar.n))
    learned = babbler.head_settings(commander.settings[CommanderSettings])
    given = {name: value for name, value in overrides(commander).items() if name in fields_of()}
    score, present_score = (babbler.practice.score(gaze) for gaze in (babbler.practice.gaze, present))

    with deferred_interrupt(), folder.named_in_errors():
        folder.check()
        babbler.practice.save(folder.path, {"seed": arguments.seed, "babbled_seconds": babbler.seconds, "score": score})
        write_atomically(folder.path / HEAD_FILE, head_file(sections, given, learned).encode())
    print(*(f"{name}: {str(value).lower()}" for name, value in learned.items()), sep="\n")
    print(f"`delay` runs to the image's stamp; to its arrival, a command takes {1000 * babbler.loop_delay:.0f} ms.")
    print(f"The new gaze layer names {score:.0%} of the view-keeping saccades; the present one, {present_score:.0%}.")
    for remark in (*remarks, *babbler.remarks):
        print(f"Note: {remark}.")
    if score < GOOD_ENOUGH_SHARE * present_score:
        print(f"Launch with head:={folder.path / HEAD_FILE}. Keep the present weights, or babble for longer.")
    else:
        print(f"Launch with head:={folder.path / HEAD_FILE} weights:={folder.path}")


def head_file(sections: dict[str, dict[str, Any]], given: dict[str, Any], learned: dict[str, Any]) -> str:
    """The user's `sections`, under what else the commander was `given`, under what was `learned`."""
    filed = values_for(COMMANDER, sections)
    added = {name: value for name, value in given.items() if filed.get(name) != value and name != "weights"} | learned
    merged = {pattern: {k: v for k, v in values.items() if k not in added} for pattern, values in sections.items()}
    merged["/**"] = merged.get("/**", {}) | added
    content = {pattern: {"ros__parameters": values} for pattern, values in merged.items() if values}
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
    return f"# From `pursuit babble`, which measured {', '.join(learned)}.\n{text}"
