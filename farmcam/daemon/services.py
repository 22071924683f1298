"""The children that always run."""

from farmcam.daemon.child import Line
from farmcam.home import Home


def worker(line: Line, home: Home) -> None:
    line.listen()
    from farmcam.worker.process import run

    run(home, line.stop, line.beat)


def web(line: Line, home: Home) -> None:
    line.listen()
    from farmcam.web.server import run

    run(home, line.stop, line.beat)
