import pytest

from farmcam.daemon.install import refuse_foreign_folder
from farmcam.errors import FarmcamError


def test_the_service_does_not_take_over_a_folder_of_other_things(tmp_path):
    (tmp_path / "lost+found").mkdir()
    refuse_foreign_folder(tmp_path)
    (tmp_path / "accounts").mkdir()
    refuse_foreign_folder(tmp_path / "farmcam")
    with pytest.raises(FarmcamError, match="holds other files"):
        refuse_foreign_folder(tmp_path)
    (tmp_path / "farmcam.toml").touch()
    refuse_foreign_folder(tmp_path)
