import os

import numpy as np
import pytest

from tagfolk import ModelError, OutputError
from tagfolk.storage import model_file
from tagfolk.storage.atomic import replacing_file, replacing_folder


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "m.tagfolk"
    model_file.write_model(path, {"job": "tags"}, {"0": np.arange(20), "1": np.zeros((0, 3))})
    return path


def test_no_changed_byte_gives_another_model(model):
    data = model.read_bytes()
    for place in range(len(data)):
        model.write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        with pytest.raises(ModelError, match=r"m\.tagfolk: cannot load"):
            model_file.read_model(model)


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_cut_model_is_refused(model, share):
    model.write_bytes(model.read_bytes()[: int(model.stat().st_size * share)])
    with pytest.raises(ModelError, match="damaged"):
        model_file.read_model(model)


def test_another_format_version_names_both(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_file, "FORMAT_VERSION", 99)
        model_file.write_model(tmp_path / "m", {}, {})
    with pytest.raises(ModelError, match=r"version 99.*version 1"):
        model_file.read_model(tmp_path / "m")


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_keeps_the_earlier_file(model, fault):
    earlier = model.read_bytes()
    with pytest.raises((KeyboardInterrupt, OutputError)), replacing_file(model) as draft:
        draft.write_text("half")
        raise fault
    assert model.read_bytes() == earlier
    assert list(model.parent.iterdir()) == [model]


def test_a_folder_is_replaced_whole_and_abandoned_drafts_go(tmp_path):
    abandoned = tmp_path / ".out.0123abcd.draft"
    abandoned.mkdir()
    os.utime(abandoned, (0, 0))
    for name in ("old", "new"):
        with replacing_folder(tmp_path / "out") as draft:
            (draft / name).touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "out"]


def test_a_failure_inside_a_folder_names_the_file_as_the_user_knows_it(tmp_path):
    with (
        pytest.raises(OutputError) as refusal,
        replacing_folder(tmp_path / "out") as draft,
        replacing_file(draft / "posts.parquet"),
    ):
        raise OSError(28, "No space left on device")
    assert str(refusal.value).startswith(f"{tmp_path / 'out' / 'posts.parquet'}: cannot write")
    assert not list(tmp_path.iterdir())
