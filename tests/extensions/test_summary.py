import pytest
from scrapy.settings import Settings

from squicrawl.extensions.summary import advice_on_next_run


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("a.jsonl", {"format": "jsonl", "mode": "append"}, "the same command"),
        ("a.csv", {"format": "csv", "mode": "overwrite"}, "-o in place of -O"),
        ("a.csv", {"format": "csv", "mode": "create"}, "another output file"),
        ("a.json", {"format": "json", "mode": "append"}, "another output file"),
        ("%(time)s.json", {"format": "json", "mode": "overwrite"}, "the same command"),
        ("stdout:", {"format": "json", "mode": "append"}, "the same command"),
    ],
)
def test_the_same_command_is_advised_only_if_it_keeps_the_items(name, options, advice):
    assert advice in advice_on_next_run(Settings({"FEEDS": {name: options}}), "shutdown")
