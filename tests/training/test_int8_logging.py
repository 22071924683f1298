import logging

import numpy as np
import pytest

from farmcam.training.int8 import quantised
from farmcam.training.shipped.coat_nets import TorsoNet


def test_quantising_leaves_the_hosts_log_handlers_as_they_were(monkeypatch):
    """pytest's own handlers are among them, and later tests would capture no warning."""
    pytest.importorskip("nncf")
    handler = logging.NullHandler()
    monkeypatch.setattr(logging.getLogger("nncf"), "handlers", [handler])
    quantised(TorsoNet(), np.full((2, 64, 64, 3), 90, np.uint8), "torso", ["numbers"], {})
    assert handler.level == logging.NOTSET
    assert not logging.getLogger("nncf").isEnabledFor(logging.WARNING)
