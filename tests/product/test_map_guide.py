"""The commands of docs/guides/map.md, on the web that its output is from."""

import re
import shlex

from tests.cli import ROOT, only_on
from tests.commands.conftest import run  # noqa: F401
from tests.ring import Ring

GUIDE = (ROOT / "docs/guides/map.md").read_text()


@only_on("sqlite")
def test_the_guides_commands_print_what_it_shows(run, capsys):  # noqa: F811
    crawl, *others = re.findall(r"(?m)^\$ scrapy (.*)\n(.*)", GUIDE)
    run.crawl(Ring(), text=None, **dict(word.split("=") for word in crawl[0].split() if "=" in word))
    for command, first_line in others:
        outcome = run(*shlex.split(command))
        assert (outcome.out + outcome.log).startswith(first_line[:60]), command
    exec(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], {})
    assert f"# {capsys.readouterr().out}" in GUIDE
