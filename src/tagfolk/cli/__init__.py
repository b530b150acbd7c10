"""The `tagfolk` command. Nothing heavy is imported until a command runs."""

import atexit
import gc
from collections.abc import Sequence

from tagfolk.cli import model_commands, profile_commands, source_commands
from tagfolk.cli.app import Command, make_app

COMMANDS: dict[str, Command] = {
    "profile": profile_commands.profile,
    "serve": profile_commands.serve,
    "experts": profile_commands.experts,
    "similar": profile_commands.similar,
    "submit": profile_commands.submit,
    "keyphrases": model_commands.keyphrases,
    "train": model_commands.train,
    "predict": model_commands.predict,
    "evaluate": model_commands.evaluate,
    "learn": model_commands.learn,
    "import": source_commands.import_sources,
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit with 0 when done, 1 on bad input and 2 on bad usage."""
    # Imports make many objects and no garbage. Walking them, also on the way out, would take a
    # third of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    make_app(COMMANDS)(arguments, prog_name="tagfolk")
