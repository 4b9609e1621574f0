"""One run inside Scrapy: its scheduler and its downloader.

`run.py` builds the parts. A request enters the frontier through `intake.py`. When its turn comes, `scheduler.py` has
`requests.py` build it again, and `downloader.py` and `transfers.py` download it. `attempt.py` gathers what came of it.
"""
