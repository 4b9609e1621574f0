"""The spiders. `base` is what they share; `links`, `feeds` and `hunt` say what to follow."""
