"""Data: the downloads, and the API's reference, drawn from its OpenAPI description."""

from fastapi import APIRouter, Request, Response

from farmcam.web.downloads import MOST_XLSX_ROWS
from farmcam.web.rendering import render

router = APIRouter()


@router.get("/data")
def data(request: Request) -> Response:
    paths = request.app.openapi()["paths"]
    calls = {path: methods["get"] for path, methods in paths.items() if not path.startswith("/download")}
    return render(request, "data.html", calls=calls, most_xlsx_rows=MOST_XLSX_ROWS)
