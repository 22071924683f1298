"""What a table's cell means: a tag or a plain label, or nothing."""

import re
import unicodedata

MAX_TAG_LENGTH = 64

# Excel shows a number in full up to 11 digits, and from 12 on as six digits and an exponent.
_EXCEL_SHORTENS_FROM = 12
_EXPONENT = re.compile(r"([0-9])(?:[.,]([0-9]+))?[eE]\+([0-9]{1,3})")
_ROUNDED_BACK = re.compile(r"[1-9][0-9]{5}0{9,}")
_WHOLE_WITH_POINT = re.compile(r"([0-9]+)[.,]0{1,2}")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+")
_NOTHING = {"", "-", "--", "---", "?", ".", "n/a", "na", "nan", "nat", "none", "null", "unknown", "#n/a"}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{3,}")
_TOTAL = re.compile(r"((grand |sub)?total[se]?|totaal|summe|gesamt|sum|count|average|avg)\b", re.IGNORECASE)


class CellError(ValueError):
    """A cell that cannot be read. The message is the reason why its row is skipped."""


def is_nothing(cell: str) -> bool:
    return cell.casefold() in _NOTHING


def is_total(cell: str) -> bool:
    return bool(_TOTAL.match(cell))


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")


def read_label(cell: str) -> str | None:
    """A tag or a pen, as text, with what a spreadsheet did to it undone where that is possible."""
    text = unicodedata.normalize("NFKC", cell).strip()
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise CellError(f"{quoted(cell)} is a spreadsheet error")
    if is_nothing(text) or not any(letter.isalnum() for letter in text):
        return None
    if len(text) > MAX_TAG_LENGTH:
        raise CellError(f"{quoted(cell)} is longer than {MAX_TAG_LENGTH} characters")
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    elif whole := _WHOLE_WITH_POINT.fullmatch(text):
        text = whole[1]
    elif number := _EXPONENT.fullmatch(text):
        digits, length = number[1] + (number[2] or ""), int(number[3]) + 1
        if length > max(len(digits), _EXCEL_SHORTENS_FROM - 1) or digits[length:].strip("0"):
            raise _digits_lost(cell)
        text = digits[:length].ljust(length, "0")
    if _ROUNDED_BACK.fullmatch(text):
        raise _digits_lost(cell)
    return text


def read_tag(cell: str) -> str | None:
    """A tag. Herd programs and RFID readers write zeros where there is none."""
    tag = read_label(cell)
    return tag if tag and tag.strip("0") else None


def _digits_lost(cell: str) -> CellError:
    return CellError(
        f"a spreadsheet rounded the tag to {quoted(cell)} (scientific notation) and its digits are lost: "
        "export it again, with that column formatted as text"
    )
