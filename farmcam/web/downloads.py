"""CSV and XLSX downloads, in constant memory."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from farmcam.herd.attendance.findings import ROW_KEYS
from farmcam.herd.attendance.report import day_report
from farmcam.limits import LimitError
from farmcam.store import browse
from farmcam.store.queries import Sighting
from farmcam.store.spreadsheets import Rows, csv_chunks, write_xlsx
from farmcam.web.farm import Farm, TheFarm
from farmcam.web.selection import TheDay, TheSelection, every_row

router = APIRouter(prefix="/download", default_response_class=StreamingResponse)

# A workbook must be finished before its first byte is sent, and a browser waits only so long.
MOST_XLSX_ROWS = 100_000
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_CHUNK_BYTES = 256 * 1024
_INTERNAL = ("local_time", "photo", "coat_id", "correction_id")
SIGHTING_COLUMNS = [column for column in Sighting._fields if column not in _INTERNAL]
HERD_COLUMNS = [
    "cow_id",
    "tag",
    "name",
    "pen",
    "born_on",
    "left_on",
    "last_seen",
    "station",
    "rail_position_m",
]
# One workbook at a time leaves the other core to recognition.
_making_a_workbook = threading.Lock()

Format = Literal["csv", "xlsx"]
Plain = Annotated[bool, Query(description='CSV for a program: no byte-order mark, and 0412 for ="0412".')]


@router.get("/sightings.{kind}")
def download_sightings(
    farm: TheFarm, selection: TheSelection, kind: Format, plain: Plain = False
) -> Response:
    """Every matching sighting, oldest first."""
    with farm.read() as connection:
        chosen = selection.resolve(farm, connection)
        if kind == "xlsx" and browse.has_more_than(connection, chosen, MOST_XLSX_ROWS):
            raise LimitError(
                f"that is over the limit of {MOST_XLSX_ROWS:,} sightings for an Excel download; "
                "choose fewer days, or download CSV"
            )
    rows = (row._asdict() for row in every_row(farm, chosen))
    return _sheet(farm, "sightings", SIGHTING_COLUMNS, rows, kind, plain)


@router.get("/herd.{kind}")
def download_herd(farm: TheFarm, kind: Format, plain: Plain = False) -> Response:
    """The cows on the farm, each with her last sighting."""
    with farm.read() as connection:
        cows = browse.herd_last_seen(connection, farm.today())
    return _sheet(farm, "herd", HERD_COLUMNS, (cow._asdict() for cow in cows), kind, plain)


@router.get("/attendance.{kind}")
def download_attendance(farm: TheFarm, kind: Format, day: TheDay, plain: Plain = False) -> Response:
    """A row for each cow in each of a day's windows."""
    rows = day_report(farm.database, farm.settings, day).rows()
    return _sheet(farm, f"attendance-{day}", ROW_KEYS, rows, kind, plain)


def _sheet(farm: Farm, name: str, columns: Sequence[str], rows: Rows, kind: Format, plain: bool) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="farmcam-{name}.{kind}"'}
    if kind == "csv":
        chunks = csv_chunks(columns, rows, farm.zone, for_excel=not plain)
        return StreamingResponse(chunks, headers=headers, media_type="text/csv")
    file = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it is sent)
    try:
        with _making_a_workbook:
            write_xlsx(file, columns, rows, farm.zone, title=name)
    except BaseException:
        file.close()
        raise
    headers["Content-Length"] = str(file.tell())
    return StreamingResponse(_drain(file), headers=headers, media_type=_XLSX)


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
