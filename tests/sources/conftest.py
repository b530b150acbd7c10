import pytest

from tagfolk import InputError, sources


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under a name in the test's folder, and return the path."""

    def written(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return written


@pytest.fixture
def account():
    """An account, whose `noted(words)` is the one entry with those words."""

    class Searchable(sources.Account):
        def noted(self, words):
            (entry,) = [entry for entry in self.entries if words in f"{entry.action} {entry.what}"]
            return entry

    return Searchable()


@pytest.fixture
def refusal():
    """The one-line message with which `read` refuses its arguments."""

    def message(*given, **options):
        with pytest.raises(InputError) as caught:
            sources.read(*given, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a few lines span many batches."""
    monkeypatch.setattr("tagfolk.sources.files.CHUNK_BYTES", 64)
