"""The pages, the JSON API and the metrics. `server` listens, `access` admits, `pages` and `api` answer."""
