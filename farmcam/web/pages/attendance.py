"""Attendance: one day, window by window, with who was and was not there."""

from datetime import timedelta

from fastapi import APIRouter, Request, Response

from farmcam.herd.attendance.report import day_report
from farmcam.web.farm import TheFarm
from farmcam.web.rendering import render
from farmcam.web.selection import TheDay

router = APIRouter()


@router.get("/attendance")
def attendance(request: Request, farm: TheFarm, day: TheDay, window: str = "") -> Response:
    """With `window`, a window's label, that one alone and every cow in it."""
    report = day_report(farm.database, farm.settings, day)
    chosen = [one for one in report.windows if one.label == window]
    return render(
        request,
        "attendance.html",
        report=report,
        windows=chosen or report.windows,
        in_full=bool(chosen),
        before=report.day - timedelta(1),
        after=report.day + timedelta(1) if report.day < farm.today() else None,
    )
