"""`pursuit train`"""

import json
from argparse import Namespace
from importlib import import_module

from pursuit_nodes.errors import InputError
from pursuit_nodes.training.devices import check_device


def main(arguments: Namespace) -> None:
    check_device(arguments.device)
    if arguments.photos and not arguments.photos.is_dir():
        raise InputError(f"{arguments.photos} is no folder of photographs")
    presets = [arguments.preset] if arguments.preset else ["paper", "default"]
    models = [f"{arguments.pipeline}_{preset}" for preset in presets]
    # A run that was killed has finished some models: those are kept, and the rest resume from their checkpoints.
    missing = [model for model in models if not (arguments.out / f"{model}.safetensors").exists()]
    if not missing and not arguments.overwrite:
        raise InputError(f"{arguments.out} has these weights; add --overwrite to replace them, or choose another --out")
    for model in models if arguments.overwrite else missing:
        print(f"Training {model}", flush=True)
        options = {name: getattr(arguments, name) for name in ("photos", "seed", "device", "effort")}
        figures = import_module(f"pursuit_nodes.training.{model}").train(arguments.out, **options)
        print(json.dumps(figures, indent=2))
    print(f"Written to {arguments.out}. Use it with --weights {arguments.out}, or the parameter `weights`.")
