"""The model file: a safetensors file with a format version, a JSON header and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from tagfolk.errors import ModelError
from tagfolk.storage.atomic import replacing_file
from tagfolk.storage.state import Arrays

FORMAT_VERSION = 1

_HEADER, _CHECKSUM = "header", "checksum"


def write_model(path: str | Path, header: dict[str, Any], arrays: Arrays) -> None:
    tensors = {**arrays, _HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8)}
    tensors[_CHECKSUM] = _checksum(tensors)
    with replacing_file(path) as draft:
        # safetensors makes its files private; a model gets the user's usual permissions.
        draft.touch()
        mode = draft.stat().st_mode
        try:
            save_file(tensors, draft, {"tagfolk_format": str(FORMAT_VERSION)})
        except SafetensorError as error:
            raise OSError(str(error)) from error
        draft.chmod(mode)


def read_model(path: str | Path) -> tuple[dict[str, Any], Arrays]:
    if not Path(path).is_file():
        raise ModelError(f"{path}: no such model file; make one with `tagfolk train`")
    damaged = ModelError(
        f"{path}: cannot load the model, as the file is damaged or not a tagfolk model; "
        "restore it from a copy or train again"
    )
    try:
        with safe_open(path, "np") as file:
            version = int((file.metadata() or {})["tagfolk_format"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    except OSError as error:
        raise ModelError(f"{path}: cannot load the model ({error}); check permissions") from error
    if version != FORMAT_VERSION:
        raise ModelError(
            f"{path}: cannot load a model of format version {version}, as this release reads "
            f"version {FORMAT_VERSION}; upgrade tagfolk"
        )
    if not np.array_equal(tensors.pop(_CHECKSUM, ()), _checksum(tensors)):
        raise damaged
    return json.loads(tensors.pop(_HEADER).tobytes()), tensors


def _checksum(tensors: Arrays) -> np.ndarray:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)
