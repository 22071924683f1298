"""`farmcam notify`: try the addresses that alerts go to."""

from typing import Annotated

import typer

from farmcam.cli.options import HomeOption, chosen_home
from farmcam.cli.output import note
from farmcam.errors import FarmcamError

app = typer.Typer()


@app.command()
def notify(
    summary: Annotated[
        str | None, typer.Option(metavar="DAY", help="Send this day's summary in place of a test message.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Send a test message to each address in [notify] urls."""
    from farmcam.integrations.addresses import Message, NotSent, addresses_in
    from farmcam.settings import load_settings

    farm = chosen_home(home)
    settings = load_settings(farm)
    addresses = addresses_in(settings.notify)
    if not addresses:
        raise FarmcamError(f"{farm.settings_file}: there is nowhere to send to; add [notify] urls")
    message = Message("test", "farmcam: test", "Alerts and the daily summary will arrive here.")
    if summary:
        from farmcam.herd.attendance.report import day_report
        from farmcam.integrations.notifier import summary_message
        from farmcam.store.alerts import open_alerts
        from farmcam.store.database import open_database
        from farmcam.times import parse_day

        with open_database(farm, create=False) as database, database.read() as connection:
            report = day_report(database, settings, parse_day(summary, settings.zone))
            message = summary_message(report, open_alerts(connection), settings.zone)
    failures = 0
    for address in addresses:
        try:
            address.send(message)
            print(f"Sent to {address.name}.")
        except NotSent as error:
            note(f"farmcam: {error}")
            failures += 1
    raise typer.Exit(min(failures, 1))
