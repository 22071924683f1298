"""Small named values that all of a farm's PCs share, such as how far a job has got."""

import json
from typing import Any

import sqlalchemy as sa

from farmcam.store.schema import facts


def get_fact(connection: sa.Connection, name: str, default: Any = None) -> Any:
    value = connection.scalar(sa.select(facts.c.value).where(facts.c.name == name))
    return default if value is None else json.loads(value)


def set_fact(connection: sa.Connection, name: str, value: Any) -> None:
    """Keep anything that JSON can hold."""
    connection.execute(facts.delete().where(facts.c.name == name))
    connection.execute(facts.insert().values(name=name, value=json.dumps(value)))
