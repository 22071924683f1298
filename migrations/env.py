"""Alembic's entry point. `farmcam.store.migrate` hands it a connection that is already in a transaction."""

from alembic import context

from farmcam.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
