"""`pursuit train`"""

import json
from argparse import Namespace
from importlib import import_module

# The default pursuit preset stands on the paper's two RBMs, so those come first.
ORDER = ("paper", "default")


def main(arguments: Namespace) -> None:
    presets = [arguments.preset] if arguments.preset else ORDER
    trainers = [import_module(f"pursuit_nodes.training.{arguments.pipeline}_{preset}") for preset in presets]
    for preset, trainer in zip(presets, trainers, strict=True):
        print(f"Training {arguments.pipeline}, preset {preset}", flush=True)
        figures = trainer.train(
            arguments.out,
            photos=arguments.photos,
            seed=arguments.seed,
            device=arguments.device,
            effort=arguments.effort,
        )
        print(json.dumps(figures, indent=2))
    print(f"Written to {arguments.out}. Use it with --weights {arguments.out}, or the parameter `weights`.")
