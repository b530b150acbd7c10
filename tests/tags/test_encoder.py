import os

import pytest

import tagfolk
from tagfolk import InputError, Tagger
from tagfolk.text.encoder import load_encoder

ENCODER = "Xenova/all-MiniLM-L6-v2"


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads a model; set CI=1 to run")
def test_an_encoder_finds_a_tag_that_no_word_points_to(posts, tmp_path):
    Tagger(encoder=ENCODER).fit(posts[:200]).save(tmp_path / "m")
    tagger = tagfolk.load(tmp_path / "m").partial_fit([{"title": "Hot cocoa", "tags": ["cocoa"]}])
    result = tagger.predict(["cappuccino and latte", "sourdough baguette"], explain=True)
    assert result["tags"].list.first().to_list() == ["coffee", "bread"]
    assert "cocoa" in tagger.tags_


def test_a_folder_without_weights_is_named(tmp_path):
    pytest.importorskip("onnxruntime")
    with pytest.raises(InputError, match=r"needs tokenizer\.json"):
        load_encoder(str(tmp_path))
