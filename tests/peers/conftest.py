import importlib
import importlib.util
import os

import pytest


@pytest.fixture
def require_peer():
    """Return a function that skips the test if a package is missing. Under scripts/test-peers, nothing is skipped."""

    def skip_if_missing(package):
        if not os.environ.get("MST_FAST_PEERS") and importlib.util.find_spec(package) is None:
            pytest.skip(f"{package} is not installed")

    return skip_if_missing


@pytest.fixture
def peer_module(require_peer):
    """Return a function that imports a third-party module by name."""

    def import_module(name):
        require_peer(name.partition(".")[0])
        return importlib.import_module(name)

    return import_module
