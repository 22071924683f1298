"""The pages without the daemon, and the password and tokens that guard them."""

import sys
from typing import Annotated

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_json, print_rows
from farmcam.errors import FarmcamError
from farmcam.home import Home

app = typer.Typer()
tokens = typer.Typer(name="token", help="Tokens for the JSON API and /metrics.", no_args_is_help=True)
app.add_typer(tokens)

TokenName = Annotated[str, typer.Argument(metavar="NAME", help="What uses it, such as grafana.")]


@app.command()
def web(
    address: Annotated[
        str | None,
        typer.Option(
            "--address", "--host", metavar="IP", help="0.0.0.0 lets phones in; it needs a password."
        ),
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="0 takes any free port.")] = None,
    home: HomeOption = None,
) -> None:
    """Serve the pages and the API with no daemon, at http://127.0.0.1:8420 unless [web] says otherwise."""
    import json
    import signal
    import threading

    from farmcam.daemon.logs import start_logging
    from farmcam.settings import load_settings, parse_settings
    from farmcam.store.database import open_database
    from farmcam.web.server import serve

    farm = chosen_home(home)
    open_database(farm, create=False).close()
    settings = load_settings(farm)
    changes: dict[str, object] = {} if port is None else {"port": port}
    if address is not None:
        changes["address"] = parse_settings(f"web.address = {json.dumps(address)}", "--address").web.address
    settings = settings.model_copy(update={"web": settings.web.model_copy(update=changes)})
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    start_logging("web")
    serve(farm, settings, stop, lambda: None, lambda url: print(f"Open {url} (Ctrl-C stops)", flush=True))


@app.command()
def password(
    remove: Annotated[bool, typer.Option("--remove", help="Go back to this PC only, with no login.")] = False,
    home: HomeOption = None,
) -> None:
    """Set the pages' password, typed twice or piped in. Every phone must then log in again."""
    from farmcam.web.access.credentials import MAX_PASSWORD_LENGTH, remove_password, set_password

    farm = _existing(home)
    if remove:
        remove_password(farm)
        note("The password is removed: the pages now answer on this PC only.")
        return
    if sys.stdin.isatty():
        typed = typer.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        line = sys.stdin.buffer.readline(4 * MAX_PASSWORD_LENGTH + 8)
        typed = line.decode(errors="surrogateescape").rstrip("\r\n")
    set_password(farm, typed)
    note('The password is set. To let phones in, put address = "0.0.0.0" under [web] in farmcam.toml.')


@tokens.command()
def create(name: TokenName, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Make a token and print it, this once. It reads everything and changes nothing."""
    from farmcam.web.access.credentials import create_token, read_credentials

    farm = _existing(home)
    token = create_token(farm, name)
    if as_json:
        print_json({"name": name, "token": token})
    else:
        print(token)
    note("Send it as `Authorization: Bearer TOKEN`. It cannot be shown again.")
    if read_credentials(farm).password_hash is None:
        note("Until `farmcam password` is run, programs on this PC get in with no token.")


@tokens.command("list")
def list_tokens(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show the tokens' names."""
    from farmcam.settings import load_settings
    from farmcam.web.access.credentials import read_credentials

    farm = _existing(home)
    made = read_credentials(farm).tokens
    rows = [{"name": name, "created_at": token.created_at} for name, token in made.items()]
    print_rows(rows, as_json=as_json, zone=load_settings(farm).zone, empty="There are no tokens.")


@tokens.command()
def revoke(name: TokenName, home: HomeOption = None) -> None:
    """End a token, at once."""
    from farmcam.web.access.credentials import revoke_token

    revoke_token(_existing(home), name)
    note(f"The token {name} is revoked.")


def _existing(option: HomeOption) -> Home:
    """A password set on a mistyped home would leave the real one open."""
    home = chosen_home(option)
    if not home.root.is_dir():
        raise FarmcamError(f"{home.root}: there is no farm here; pass --home, or run `farmcam init`")
    return home
