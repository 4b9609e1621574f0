"""A planet: the posts of many blogs as a static site with one feed. `export entries` publishes it.

`publishing.py` is the way in. `reading.py` makes a `Planet` from the database, `atom.py` and `pages.py` render it,
and `folder.py` writes the site.
"""
