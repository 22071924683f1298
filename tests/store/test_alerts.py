from farmcam.store.alerts import open_alerts, raise_alert, resolve_alert


def test_a_condition_has_one_alert_until_it_is_resolved(database):
    with database.write() as connection:
        assert raise_alert(connection, "disk", "90% full", kind="disk")
        assert not raise_alert(connection, "disk", "95% full", kind="disk")
        assert [alert.message for alert in open_alerts(connection)] == ["95% full"]
        assert resolve_alert(connection, "disk") and not resolve_alert(connection, "disk")
        assert raise_alert(connection, "disk", "90% full", kind="disk")
