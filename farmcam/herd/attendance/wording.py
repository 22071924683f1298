"""A day's report as a few lines of text: for the terminal, and for the daily summary."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from farmcam.herd.attendance.findings import Coverage, DayReport, State, WindowReport
from farmcam.herd.attendance.habits import FEWEST_DAYS

TAGS_LISTED = 20

_HEADINGS = {
    Coverage.OPEN: "Not finished",
    Coverage.PROCESSING: "Still processing",
    Coverage.DOWN: "Camera was down",
    Coverage.UNRELIABLE: "Camera could not see well",
}


def report_lines(report: DayReport, zone: tzinfo, *, brief: bool = False) -> Iterator[str]:
    """Who needs a look, then each window. `brief` leaves out the windows' lists of tags."""
    yield from _flag_lines(report)
    for window in report.windows:
        yield ""
        yield from _window_lines(window, zone, brief)


def _flag_lines(report: DayReport) -> Iterator[str]:
    if report.flags:
        cows = len({flag.cow_id for flag in report.flags})
        yield "1 cow needs a look:" if cows == 1 else f"{cows} cows need a look:"
        width = max(len(flag.label) for flag in report.flags)
        yield from (f"  {flag.label:{width}}  {flag.message}" for flag in report.flags)
    elif any(window.is_judged for window in report.windows):
        yield "Nobody needs a look."
    elif not report.learning:
        yield "No window shows yet whether anyone needs a look."
    if report.learning:
        stations = ", ".join(report.learning)
        yield f"Still learning habits at {stations}: flags begin after {FEWEST_DAYS} watched days."


def _window_lines(window: WindowReport, zone: tzinfo, brief: bool) -> Iterator[str]:
    counts = window.counts
    summary = ", ".join(f"{counts[state]} {state}" for state in (State.SEEN, State.PERHAPS, State.NOT_SEEN))
    heading = f"{window.label}-{window.ended_at.astimezone(zone):%H:%M}"
    if window.coverage is not Coverage.WATCHED:
        yield f"{heading}: {counts[State.SEEN]} seen"
        yield f"  {_HEADINGS[window.coverage]}: {window.note}."
        return
    unit = {"rail": "pass", "lane": "passage"}.get(window.kind, "sighting")
    plural = "" if window.passages == 1 else "es" if window.kind == "rail" else "s"
    yield f"{heading}: {summary} ({window.passages} {unit}{plural})"
    if window.note:
        yield f"  Note: {window.note}."
    if brief:
        return
    for state in (State.NOT_SEEN, State.PERHAPS, State.NOT_ENROLLED):
        if labels := [cow.label for cow in window.cows if cow.state is state]:
            where = " in this view" if state is State.NOT_ENROLLED else ""
            yield f"  {state.capitalize()}{where}: {_listed(labels)}"
    for group in window.head_counts:
        who = group.reason if len(group.labels) > 6 else f"{group.reason} ({_listed(group.labels)})"
        most = " at once" if window.kind != "lane" else ""
        yield f"  Head count of {who}: {group.counted} of {group.expected}{most}"


def _listed(labels: Sequence[str]) -> str:
    more = len(labels) - TAGS_LISTED
    return ", ".join(labels[:TAGS_LISTED]) + (f" and {more} more" if more > 0 else "")
