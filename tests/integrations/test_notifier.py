import json
import logging
from datetime import timedelta

import pytest

from farmcam.integrations.notifier import RETRY_AFTER, Notifier
from farmcam.settings import load_settings
from farmcam.settings.loading import SettingsError, parse_settings
from farmcam.store.alerts import raise_alert, resolve_alert
from farmcam.store.schema import deliveries
from tests.herd.attendance.barn import DAY, Barn, days_before
from tests.integrations.servers import PASSWORD


def notifier(barn, hooks, more=""):
    barn.configure(f"[notify]\nurls = {json.dumps([hook.url for hook in hooks])}\n{more}")
    return Notifier(load_settings(barn.database.home))


def test_an_alert_reaches_each_address_once_through_failures_and_restarts(sqlite, hooks, caplog):
    caplog.set_level(logging.DEBUG)
    barn, (good, flaky) = Barn(sqlite, 1), hooks
    now, flaky.status = barn.at(9), 500
    with sqlite.write() as connection:
        raise_alert(connection, "old", "mended last week", now - timedelta(7), kind="outage")
        resolve_alert(connection, "old", now - timedelta(6))
        raise_alert(connection, "dark", "lane: <b>dark</b>", now, kind="blind", station="lane")
    for _ in range(2):
        notifier(barn, hooks).send_due(sqlite, [], now)
    assert (len(good.messages), flaky.tries) == (1, 1)
    flaky.status = 200
    for turn in (2, 4):
        notifier(barn, hooks).send_due(sqlite, [], now + turn * RETRY_AFTER)
    for hook in hooks:
        assert [one["message"].splitlines()[0] for one in hook.messages] == ["lane: <b>dark</b>"]
    assert "address 2 (json://...)" in caplog.text and PASSWORD not in caplog.text
    with sqlite.read() as connection:
        assert PASSWORD not in str(connection.execute(deliveries.select()).all())


@pytest.mark.parametrize(
    ("more", "times"), [("", [20]), ('summary_at = "06:00"', [30]), ("flags = true", [10, 20])]
)
def test_the_summary_and_each_flag_go_once_at_their_time(sqlite, hooks, more, times):
    barn = Barn(sqlite, 5)
    for day in days_before(3):
        barn.milk(barn.tags, day)
    barn.milk(barn.without("4"))
    sender, sent_at = notifier(barn, hooks[:1], more), []
    for hour in (10, 19, 20, 21, 30, 31):
        sender.send_due(sqlite, [barn.report(DAY, hour)], barn.at(hour))
        sent_at += [hour] * (len(hooks[0].messages) - len(sent_at))
    assert sent_at == times
    assert hooks[0].messages[-1]["title"] == "farmcam: Tuesday 10 March"
    assert "4  Probably missed the 08:00 milking" in hooks[0].messages[-1]["message"]


def test_the_command_tries_every_address(sqlite, hooks, farmcam):
    urls = [f"nosuch://{PASSWORD}", hooks[0].url]
    Barn(sqlite, 1).configure(f"[notify]\nurls = {json.dumps(urls)}\n")
    result = farmcam("notify", "--home", sqlite.home.root, check=False)
    assert (result.returncode, len(hooks[0].messages)) == (1, 1)
    assert "address 1" in result.stderr and PASSWORD not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f'[notify]\nurls = ["{PASSWORD}"]', "notify.urls"),
        ('[notify]\nsummary_at = "8pm"', "notify.summary_at"),
        (f'[mqtt]\nhost = "mqtt://farm:{PASSWORD}@broker"', "mqtt.host"),
        ('[mqtt]\ntopic = "farm/#"', "mqtt.topic"),
    ],
)
def test_bad_settings_are_refused_without_their_secrets(text, key):
    with pytest.raises(SettingsError, match=key) as refusal:
        parse_settings(text)
    assert PASSWORD not in str(refusal.value)
