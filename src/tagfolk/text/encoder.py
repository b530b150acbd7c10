"""A pretrained sentence encoder, run by ONNX Runtime. Any job may use it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from tagfolk.errors import InputError, import_extra
from tagfolk.parallel import map_parts
from tagfolk.text.documents import Documents
from tagfolk.text.tokens import CODE, GAP_BLOCK, GAP_HYPHEN, GAP_MARK, GAP_NONE, GAP_SENTENCE

# Sentence encoders are trained on about this many pieces, and their cost grows faster than length.
LONGEST_INPUT = 128

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
# Weights of over 2 GB lie in a second file, beside the graph.
_FILES = ["tokenizer.json", *_WEIGHTS, *(f"{name}_data" for name in _WEIGHTS)]
_JOINERS = {GAP_NONE: "", GAP_HYPHEN: "-", GAP_MARK: ", ", GAP_SENTENCE: ". ", GAP_BLOCK: ". "}


class Encoder:
    """Gives unit vectors: the mean of the model's token states."""

    def __init__(self, folder: Path) -> None:
        # Official builds report to Microsoft unless told not to. The variable has to precede the
        # import, and the call is for older builds on Windows, which do not read it.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        runtime = import_extra("onnxruntime", "encoder")
        runtime.disable_telemetry_events()
        tokenizers = import_extra("tokenizers", "encoder")
        if (weights := _weights_in(folder)) is None:
            raise InputError(
                f"{folder}: an encoder needs tokenizer.json and onnx/model.onnx; "
                "use a model with ONNX weights, such as Xenova/all-MiniLM-L6-v2"
            )
        options = runtime.SessionOptions()
        # Texts run one at a time on our own threads: no padding, and no effect of neighbours.
        options.intra_op_num_threads = 1
        try:
            self._session = runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # Both libraries raise bare exceptions.
            raise InputError(
                f"{folder}: the encoder's files are damaged; fetch them again"
            ) from error
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=LONGEST_INPUT)
        self._tokenizer = tokenizer.compile()
        self._inputs = [item.name for item in self._session.get_inputs()]
        try:
            self.width = len(self._encode_one(""))
        except KeyError as error:
            raise InputError(
                f"{folder}: the model wants {error} as well as text; use a sentence encoder, "
                "such as Xenova/all-MiniLM-L6-v2"
            ) from error

    def encode(self, documents: Documents) -> np.ndarray:
        """A row for each post, from its title and the start of its prose."""
        return self.encode_texts(_opening(documents, post) for post in range(len(documents)))

    def encode_texts(self, texts: Iterable[str]) -> np.ndarray:
        return np.array(list(map_parts(self._encode_one, texts)), np.float32).reshape(
            -1, self.width
        )

    def _encode_one(self, text: str) -> np.ndarray:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        mean = np.atleast_2d(states).mean(axis=0)
        return mean / (np.linalg.norm(mean) + 1e-12)


@cache
def load_encoder(name: str) -> Encoder:
    """The encoder in a folder, or the one of that name on Hugging Face, fetched on first use."""
    if Path(name).is_dir():
        return Encoder(Path(name))
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    hub = import_extra("huggingface_hub", "encoder")
    # The copy at hand needs no network, and is the one that a stored model learned from.
    with suppress(OSError, ValueError):
        folder = Path(hub.snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if _weights_in(folder):
            return Encoder(folder)
    try:
        folder = Path(hub.snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # The hub's errors share no base class.
        raise InputError(
            f"{name}: no such folder, and Hugging Face has no ONNX model of that name "
            f"({type(error).__name__}); check the name and the connection"
        ) from error
    return Encoder(folder)


def _weights_in(folder: Path) -> Path | None:
    """None unless the folder has both weights and a tokeniser."""
    found = (folder / name for name in _WEIGHTS if (folder / name).is_file())
    return next(found, None) if (folder / "tokenizer.json").is_file() else None


def _opening(documents: Documents, post: int) -> str:
    first, stop = documents.starts[post : post + 2]
    tokens = first + np.flatnonzero(documents.field[first:stop] < CODE)[:LONGEST_INPUT]
    spellings = documents.vocabulary.spellings
    pairs = zip(documents.gap[tokens].tolist(), documents.word[tokens].tolist(), strict=True)
    return "".join(_JOINERS.get(gap, " ") + spellings[word] for gap, word in pairs).lstrip(". ")
