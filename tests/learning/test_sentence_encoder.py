import os
import sys
from types import SimpleNamespace

import pytest

from tagfolk import InputError
from tagfolk.text import encoder

NAME = "Xenova/all-MiniLM-L6-v2"

downloads = pytest.mark.skipif(not os.environ.get("CI"), reason="downloads a model; set CI=1")


def test_telemetry_is_off_before_the_runtime_loads(tmp_path, monkeypatch):
    seen = []

    def import_extra(name, extra):
        seen.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
        return SimpleNamespace(disable_telemetry_events=lambda: seen.append("call"))

    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setattr(encoder, "import_extra", import_extra)
    with pytest.raises(InputError):
        encoder.Encoder(tmp_path)
    assert seen[:2] == ["1", "call"]


@downloads
def test_similarities_are_those_that_sentence_transformers_publishes():
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = encoder.load_encoder(NAME).encode_texts(texts)
    assert vectors @ vectors[0] == pytest.approx([1, 0.6660, 0.1046], abs=2e-4)


@downloads
def test_a_fetched_encoder_loads_without_the_network(monkeypatch):
    encoder.load_encoder(NAME)
    hub, offline = sys.modules["huggingface_hub"], []
    download = hub.snapshot_download

    def noted(*given, **named):
        offline.append(named.get("local_files_only"))
        return download(*given, **named)

    monkeypatch.setattr(hub, "snapshot_download", noted)
    assert encoder.load_encoder.__wrapped__(NAME).width == 384
    assert offline == [True]
