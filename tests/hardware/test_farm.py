from tests.hardware.support import run_isolated


def test_the_daemon_on_real_drivers_names_the_right_cows_at_both_stations(tmp_path):
    run_isolated("isolated_farm.py", tmp_path)
