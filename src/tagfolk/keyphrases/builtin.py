"""The extractor that ships with the package. `scripts/build_builtin_keyphrases.py` makes it."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from tagfolk.keyphrases.model import KeyphraseModel
from tagfolk.storage.model_file import read_model, write_model
from tagfolk.storage.state import Arrays, pack, unpack

BUILTIN_FILE = Path(__file__).with_name("builtin.safetensors")


@cache
def builtin_model() -> KeyphraseModel:
    state, arrays = read_model(BUILTIN_FILE)
    model = unpack(KeyphraseModel, state, arrays)
    return replace(model, weights=model.weights.astype(np.float32))


def write_builtin(model: KeyphraseModel, path: Path = BUILTIN_FILE) -> None:
    arrays: Arrays = {}
    state = pack(replace(model, weights=model.weights.astype(np.float16)), arrays)
    write_model(path, state, arrays)
