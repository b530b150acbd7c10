"""A limit on the size of files stands in for a full disk."""

import gc
import gzip
import io
import random
from contextlib import contextmanager

import polars as pl
import pytest

from tagfolk import OutputError, sources
from tagfolk.storage.submissions import write_kaggle_submission, write_smp_submission
from tagfolk.storage.tables import write_table

resource = pytest.importorskip("resource")
# After a failure XlsxWriter leaves its files for the collector to close, which may be a test later.
pytestmark = pytest.mark.filterwarnings(
    "error::pytest.PytestUnraisableExceptionWarning", "ignore::ResourceWarning"
)

TEXTS = [random.Random(seed).randbytes(50).hex() for seed in range(1000)]
TABLE = pl.DataFrame({"id": TEXTS, "body": TEXTS, "tags": [[text] for text in TEXTS]})
WRITERS = {
    **dict.fromkeys(["a.parquet", "a.csv", "a.tsv", "a.jsonl", "a.xlsx"], write_table),
    "kaggle.csv": write_kaggle_submission,
    "smp.txt": lambda table, path: write_smp_submission(path, table.rename({"tags": "keyphrases"})),
}


@pytest.fixture
def full_disk(tmp_path, monkeypatch):
    """Expects an `OutputError`, and the test's folder to be left as it was."""

    @contextmanager
    def limited(size, words):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            with pytest.raises(OutputError, match=words):
                yield
            gc.collect()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert sorted(tmp_path.iterdir()) == sorted(before)
        assert all(path.read_bytes() == data for path, data in before.items())

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return limited


@pytest.mark.parametrize("rows", [5, 1000])
@pytest.mark.parametrize("name", WRITERS)
def test_writing(write, full_disk, name, rows):
    path = write(name, "earlier")
    with full_disk(100 * rows, f"{name}: cannot write .*free space"):
        WRITERS[name](TABLE.head(rows), path)


@pytest.mark.parametrize("rows", [5, 1000])
def test_unpacking(write, full_disk, rows):
    TABLE.head(rows).write_parquet(data := io.BytesIO())
    path = write("a.parquet.gz", gzip.compress(data.getvalue()))
    with full_disk(100, "a.parquet.gz: cannot keep a working copy .*TMPDIR"):
        sources.read(path)


@pytest.mark.parametrize("rows", [5, 1000])
def test_standard_input(full_disk, monkeypatch, rows):
    data = TABLE.head(rows).write_ndjson().encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    with full_disk(100, "cannot keep a working copy .*TMPDIR"):
        sources.read("-")


def test_spooling(write, full_disk, monkeypatch):
    monkeypatch.setattr("tagfolk.spool.MEMORY_BYTES", 0)
    path = write("a.jsonl", TABLE.write_ndjson())
    with full_disk(10_000, "cannot keep working data .*TMPDIR"):
        sources.read(path)
