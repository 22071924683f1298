from tests.store.conftest import empty_sqlite, sqlite

__all__ = ["empty_sqlite", "sqlite"]
