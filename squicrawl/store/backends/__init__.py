"""What differs between SQLite and PostgreSQL. Both implement `store.database.SqlDatabase`."""
