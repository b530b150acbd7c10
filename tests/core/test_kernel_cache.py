import numba.core.caching

from tagfolk.kernels import kernel


def double(number):
    return 2 * number


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    monkeypatch.setattr("tagfolk.kernels._notice.text", "")
    assert kernel(double)(21) == 42
