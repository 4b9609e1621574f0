"""Names to addresses, by c-ares, with checks on whether the name servers can be believed."""
