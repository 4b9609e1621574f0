"""Where a request may connect: its origin, its proxy, and the guard against private addresses."""
