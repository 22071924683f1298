from tests.store.conftest import sqlite

__all__ = ["sqlite"]
