"""The state folder: the database that holds the log, and the small files beside it.

`sqlite` and `postgres` open connections and transactions. They share their SQL, written with SQLAlchemy Core, in
`transaction` and `projections`. `read_ahead` and `postgres_batches` save round trips. `head_file` keeps a copy of the
log's head outside the database, which is what exposes a rollback. `signing_keys` and `spent_tokens` let a host distrust
a shared database. `space_reserve` holds disk space back, so that a full volume can still be cleaned up.
"""
