"""Making a home."""

from importlib.resources import files

from farmcam.files import make_folder, write_durably
from farmcam.home import Home
from farmcam.settings import Settings, SettingsError, parse_settings
from farmcam.store.location import refuse_network_share


def create_home(home: Home, timezone: str | None = None) -> bool:
    """Add what the home lacks, and overwrite nothing. Says whether it wrote the settings."""
    is_new = not home.settings_file.exists()
    if is_new:
        zone = timezone or Settings().timezone
        text = (files("farmcam.daemon") / "starter.toml").read_text().replace("@TIMEZONE@", zone)
        try:
            parse_settings(text)
        except SettingsError:
            raise SettingsError(f'{zone!r} is not a time zone; give one such as "Europe/Amsterdam"') from None
        refuse_network_share(home.database_file)
        # It will hold the cameras' passwords.
        write_durably(home.settings_file, text.encode(), mode=0o660)
    for folder in (home.queue, home.state / "stations"):
        make_folder(folder)
    return is_new
