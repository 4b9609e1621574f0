"""What to fetch next, and when. The whole frontier is in the store, and memory holds only its best sites and URLs.

Start at `frontier.py`, which hands out tasks from the sites in `active.py`. Finished work gathers in `pending.py` until
`sync.py` runs `transaction.py`, which stores it by `commit.py` and loads more sites by `loader.py`.
"""
