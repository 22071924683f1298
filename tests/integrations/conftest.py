import pytest

from tests.integrations.servers import Hook, Mosquitto
from tests.store.conftest import sqlite

__all__ = ["sqlite"]


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path)
    with broker.reservation:
        yield broker
        broker.stop()


@pytest.fixture
def hooks(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    both = Hook(), Hook()
    yield both
    for hook in both:
        hook.close()
