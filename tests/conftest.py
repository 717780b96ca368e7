import os
from pathlib import Path

import pytest

pytest_plugins = ["tests.signatures"]


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets; tests that need it skip without it."""
    folder = os.environ.get("SVMBENCH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SVMBENCH_DATA does not point at the public data")
    return Path(folder).resolve()
