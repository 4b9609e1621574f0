"""The spiders. `base` is what they share; `links`, `feeds` and `hunt` say what to follow.

`reading` turns each response into a `Page` for them. `rules` and `describing` serve `links`, and `interactive` the
commands that try a spider on one page.
"""
