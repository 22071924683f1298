"""Log lines that read well in the journal or a terminal, and hold no password."""

import logging
import os
import sys
import threading

from farmcam.hardware.errors import redact

_SYSLOG_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


class LineFormatter(logging.Formatter):
    """The journal dates its own lines, and takes each one's priority from a prefix."""

    def __init__(self, process: str, *, for_journal: bool) -> None:
        super().__init__()
        self._process, self._for_journal = process, for_journal

    def format(self, record: logging.LogRecord) -> str:
        if self._for_journal:
            prefix = f"<{_SYSLOG_PRIORITIES.get(record.levelno, 2)}>"
        else:
            prefix = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname.lower()} "
        # A babbling device can put anything in an error message, terminal escapes included.
        text = "".join(c if c.isprintable() or c == "\n" else "?" for c in redact(super().format(record)))
        return "\n".join(f"{prefix}{self._process}: {line}" for line in text.split("\n"))


def start_logging(process: str, level: str = "info") -> None:
    """Send this process's logs, warnings and uncaught errors to stderr."""
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(process, for_journal=_stderr_is_the_journal()))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    set_level(level)
    log = logging.getLogger("farmcam")
    sys.excepthook = lambda kind, error, trace: log.error("failed", exc_info=(kind, error, trace))
    threading.excepthook = lambda failure: log.error("a thread failed", exc_info=failure.exc_value)


def set_level(level: str) -> None:
    logging.getLogger("farmcam").setLevel(level.upper())


def _stderr_is_the_journal() -> bool:
    stderr = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"
