import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """No test reads a result of an earlier run, or leaves one in the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LWCGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
