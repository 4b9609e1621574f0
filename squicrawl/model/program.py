"""The name under which the user runs us, for the commands that help, summaries and served pages suggest."""

import sys
from pathlib import Path


def program_name() -> str:
    """`squicrawl` if this process is our own command, and `scrapy` in a checkout, a user's project or Scrapyd."""
    script = Path(sys.argv[0])
    started_as = script.parent.name if script.name == "__main__.py" else script.name  # as with `python -m`
    return "squicrawl" if started_as == "squicrawl" else "scrapy"
