import sys

import pytest


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The nets here are so small that a second thread only waits, and on a busy machine it waits long."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
