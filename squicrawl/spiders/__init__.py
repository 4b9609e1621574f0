"""The spiders. `base` runs a crawl and `pages` reads its responses; `links`, `feeds` and `hunt` say what to follow."""
