import tempfile

import polars as pl
import pytest

import tagfolk
from tagfolk import InputError, Tagger, cluster
from tagfolk.parallel import spread
from tagfolk.progress import shown_on

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def workers():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as running:
        yield running


@pytest.fixture(scope="module")
def posts(example_folder):
    example = tagfolk.read(example_folder).posts.drop("id")
    return pl.concat(example.with_columns(pl.col("body") + f" copy{n}") for n in range(12))


def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed(
    workers, posts, tmp_path, monkeypatch
):
    psutil = pytest.importorskip("psutil")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    expected, killed = Tagger().fit(posts).predict(posts), []

    def kill_a_worker_midway(steps, description, total):
        for step in steps:
            yield step
            if description == "Training tags" and not killed:
                killed.append(workers.workers[0].pid)
                psutil.Process(killed[0]).kill()

    with cluster.on_cluster(workers.scheduler_address), shown_on(kill_a_worker_midway):
        result = Tagger().fit(posts).predict(posts)
    assert killed and workers.scheduler.n_tasks > 10
    assert result.equals(expected)
    assert not list(tmp_path.iterdir())


def test_a_profile_on_a_cluster_equals_the_local_one(workers, example_folder, example_profile):
    tasks, expected = workers.scheduler.n_tasks, tagfolk.Profile.open(example_profile)
    with cluster.on_cluster(workers.scheduler_address):
        result = tagfolk.profile(tagfolk.read(example_folder))
    assert workers.scheduler.n_tasks > tasks
    assert result.posts.equals(expected.posts) and result.members.equals(expected.members)


def test_a_workers_error_reaches_the_caller(workers):
    with cluster.on_cluster(workers.scheduler_address), pytest.raises(InputError, match="nowhere"):
        list(spread(tagfolk.read, ["nowhere.csv"]))


def test_an_address_that_is_not_one_is_named():
    with pytest.raises(InputError, match="no Dask scheduler"), cluster.on_cluster("nonsense://"):
        pass
