"""The settings as a flat list that is safe to show."""

from collections.abc import Iterator

from pydantic import BaseModel

from farmcam.hardware.errors import redact
from farmcam.settings.windows import Window


def values_in_force(settings: BaseModel) -> dict[str, object]:
    """Each key's path and value. A field that is left out of its model's repr is a secret, and is starred."""
    return dict(_flatten("", settings))


def _flatten(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, BaseModel):
        for key, field in type(value).model_fields.items():
            inner = getattr(value, key)
            yield from _flatten(f"{path}.{key}".lstrip("."), inner if field.repr or not inner else "***")
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(f"{path}.{key}", inner)
    elif isinstance(value, tuple | list) and any(isinstance(inner, BaseModel) for inner in value):
        for number, inner in enumerate(value):
            yield from _flatten(f"{path}[{number}]", inner)
    else:
        yield path, _plain(value)


def _plain(value: object) -> object:
    if isinstance(value, tuple | list) and not isinstance(value, Window):
        return [_plain(inner) for inner in value]
    return value if isinstance(value, bool | int | float | None) else redact(str(value))
