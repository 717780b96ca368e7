import pytest

from svmbench.data import ReadOptions, load_data
from svmbench.errors import InputError


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """The dataset that a file with this content gives."""
    return lambda content, **keys: load_data(write(content), ReadOptions(**keys))


@pytest.fixture
def refusal(read):
    """The message with which a file with this content is refused."""

    def refusal(content, **keys):
        with pytest.raises(InputError) as caught:
            read(content, **keys)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
