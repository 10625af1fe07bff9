"""`pursuit train`"""

import json
from argparse import Namespace
from importlib import import_module
from typing import Any

from pursuit_nodes.cli.chosen_settings import chosen_settings
from pursuit_nodes.cli.table import table
from pursuit_nodes.depth.plane_sweep.network import MODEL
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.parameters import pipeline_values, settings_from
from pursuit_nodes.recordings.output_folder import OutputFolder, files_named_in
from pursuit_nodes.training.devices import check_device

FOLDERS = {
    "pursuit_paper": "pursuit_rbms",
    "pursuit_default": "appearance",
    "depth_paper": "paper_dbn",
    "depth_default": "context_dbn",
}
ONLY_FOR_ADAPTING = ("weights", "calibration", "params", "set", "topic")


def main(arguments: Namespace) -> None:
    check_device(arguments.device)
    options = {name: getattr(arguments, name) for name in ("seed", "device", "effort")}
    if arguments.recording is None:
        _train(arguments, options)
    elif objection := _adapt(arguments, options):
        print(f"The adapted model {objection}, so no weights were written.")
        return
    if arguments.recording is None and arguments.effort < 1:
        print("Below an effort of 1, expect these weights to be worse than the shipped ones.")
    print(f"Written to {arguments.out}. Use it with --weights {arguments.out}, or the parameter `weights`.")


def _train(arguments: Namespace, options: dict[str, Any]) -> None:
    for name in ONLY_FOR_ADAPTING:
        if getattr(arguments, name):
            raise InputError(f"--{name} goes with --from; without it, training starts from nothing")
    if arguments.photos and not arguments.photos.is_dir():
        raise InputError(f"{arguments.photos} is no folder of photographs")
    presets = [arguments.preset] if arguments.preset else ["paper", "default"]
    models = [f"{arguments.pipeline}_{preset}" for preset in presets]
    files = {model: f"{model}.safetensors" for model in models}
    if not arguments.overwrite:  # a run that was killed has finished some models, which are kept
        files = {model: name for model, name in files.items() if not (arguments.out.resolve() / name).exists()} or files
    output = OutputFolder(arguments.out, files.values(), arguments.overwrite, [arguments.photos], ["checkpoints"])
    for model in files:
        print(f"Training {model}", flush=True)
        train = import_module(f"pursuit_nodes.training.{FOLDERS[model]}.train").train
        print(json.dumps(train(output.path, photos=arguments.photos, **options), indent=2))


def _adapt(arguments: Namespace, options: dict[str, Any]) -> str:
    """Says why no weights were written, if none were."""
    from pursuit_nodes.evaluation.true_depth import labelled_frames
    from pursuit_nodes.training.adaptation.depth import adapt

    values = chosen_settings(arguments)
    settings = settings_from(DepthSettings, pipeline_values(values, "depth"))
    if arguments.pipeline != "depth" or settings.preset != "default":
        raise InputError("--from adapts only depth's default preset; pursuit learns on a robot with `pursuit babble`")
    if arguments.photos:
        raise InputError("--photos is for training from nothing, and does not go with --from")
    # `--weights mine --out mine` asks to carry on in place.
    named = [path for path in files_named_in(values.values()) if path.resolve() != arguments.out.resolve()]
    inputs = [arguments.recording, arguments.params, *named]
    output = OutputFolder(arguments.out, [f"{MODEL}.safetensors"], arguments.overwrite, inputs, ["checkpoints"])
    frames = labelled_frames(arguments.recording, values["motion_energy"], dict(arguments.topic), need_truth=False)
    outcome = adapt(frames, settings, output.path, **options)
    print(f"Learnt from {outcome.learnt_frames} frames, and judged on {outcome.held_back_frames} held back:")
    rows = [[name, *(f"{error:.4f}" for error in errors.values())] for name, errors in outcome.errors.items()]
    print(table(["model", *outcome.errors["after"]], rows))
    return outcome.objection
