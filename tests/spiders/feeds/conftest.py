from tests.blogs import listing, read

__all__ = ["listing", "read"]
