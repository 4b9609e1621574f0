"""URLs, records, the enums for states and reasons, and small helpers for all layers. Nothing here fetches or stores."""
