"""The farm's record: tables, transactions, queries, corrections, backups and retention."""
