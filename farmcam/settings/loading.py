"""From farmcam.toml to `Settings`, or to one line that says which key is wrong and how to mend it."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from farmcam.errors import FarmcamError
from farmcam.hardware.errors import redact
from farmcam.home import Home
from farmcam.settings.farm import Settings

MAX_SETTINGS_BYTES = 1_000_000
_TAG_KEYS = ("kind", "driver")
_PROBLEMS_SHOWN = 5


class SettingsError(FarmcamError):
    """farmcam.toml cannot be used."""


def load_settings(home: Home) -> Settings:
    """A home with no settings file has the defaults."""
    path = home.settings_file
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SETTINGS_BYTES + 1)
        if len(content) > MAX_SETTINGS_BYTES:
            raise SettingsError(f"{path}: larger than {MAX_SETTINGS_BYTES:,} bytes; is it the right file?")
        return parse_settings(content.decode("utf-8-sig"), str(path))
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def parse_settings(text: str, source: str = "farmcam.toml") -> Settings:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{source}: not valid TOML: {error}") from None
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the news.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        lines = list(dict.fromkeys(_describe(problem, table) for problem in problems))
        more = f" (and {len(lines) - _PROBLEMS_SHOWN} more)" if len(lines) > _PROBLEMS_SHOWN else ""
        raise SettingsError(redact(f"{source}: {' | '.join(lines[:_PROBLEMS_SHOWN])}{more}")) from None


def _describe(problem: Mapping[str, Any], table: dict[str, Any]) -> str:
    path = _key_path(problem["loc"], table, problem["type"] == "missing")
    context = problem.get("ctx", {})
    tag_key = context.get("discriminator", "").strip("'")
    match problem["type"]:
        case "extra_forbidden":
            known = _keys_at(problem["loc"][:-1])
            close = difflib.get_close_matches(str(problem["loc"][-1]), known, n=1)
            fix = f"did you mean {close[0]}?" if close else f"remove it, or use one of {', '.join(known)}"
            return f"{path}: unknown key; {fix}"
        case "missing":
            return f"{path}: missing; add it"
        case "union_tag_not_found":
            return f"{path}.{tag_key}: missing; add it"
        case "union_tag_invalid":
            return f"{path}.{tag_key}: {context['tag']!r} is unknown; use one of {context['expected_tags']}"
        case "value_error":
            return f"{path}: {context['error']}" if path else str(context["error"])
        case "tuple_type" | "list_type":
            return f"{path}: should be a list, in [ ]"
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"{path}: should be a table, such as {{ key = value }}"
        case _:
            return f"{path}: {problem['msg'].removeprefix('Input ')}"


def _key_path(location: tuple[str | int, ...], table: Any, ends_in_missing_key: bool) -> str:
    """The location as the user would write it: without the steps that pydantic adds for unions."""
    path, after_tag = "", False
    for number, step in enumerate(location, 1):
        if isinstance(table, dict) and not after_tag and any(table.get(key) == step for key in _TAG_KEYS):
            after_tag = True
            continue
        after_tag = False
        if isinstance(table, list) and isinstance(step, int):
            path, table = f"{path}[{step}]", table[step]
        elif isinstance(table, dict) and (step in table or (ends_in_missing_key and number == len(location))):
            path, table = f"{path}.{step if str(step).isprintable() else repr(step)}", table.get(step)
    return path.removeprefix(".")


def _keys_at(location: tuple[str | int, ...]) -> list[str]:
    """The keys that the table at a pydantic location may have."""
    models: list[type[BaseModel]] = [Settings]
    for step in location:
        tagged = [model for model in models if step in _tags(model)]
        fields = [model.model_fields[str(step)] for model in models if step in model.model_fields]
        if len(models) > 1:
            models = tagged or models
        elif fields:
            models = list(_models_in(fields[0].annotation))
    return sorted({key for model in models for key in model.model_fields})


def _tags(model: type[BaseModel]) -> list[str]:
    fields = model.model_fields
    return [tag for key in _TAG_KEYS if key in fields for tag in get_args(fields[key].annotation)]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
