"""URLs, records, and the enums for states and reasons. Nothing here does I/O."""
