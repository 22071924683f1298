from farmcam.web.access.throttle import FREE_TRIES, LONGEST_WAIT_S, TRIES_A_MINUTE, Throttle


def test_waits_double_up_to_a_cap_and_end_with_the_right_password():
    now = [0.0]
    throttle = Throttle(lambda: now[0])
    assert [throttle.start_try("phone") for _ in range(FREE_TRIES)] == [0] * FREE_TRIES
    waits = []
    for _ in range(7):
        waits.append(throttle.start_try("phone"))
        now[0] += waits[-1]
        assert throttle.start_try("phone") == 0
    assert waits == [30, 60, 120, 240, 480, LONGEST_WAIT_S, LONGEST_WAIT_S]
    assert throttle.start_try("another phone") == 0
    throttle.succeeded("phone")
    assert throttle.start_try("phone") == 0


def test_many_addresses_gain_little():
    now = [0.0]
    throttle = Throttle(lambda: now[0])
    assert sum(throttle.start_try(f"phone {number}") == 0 for number in range(500)) == TRIES_A_MINUTE
    now[0] += 60
    assert throttle.start_try("phone") == 0
