"""The `squicrawl` command: Scrapy's command line with this project's settings, from any folder.

Help, the version and a mistyped command are answered here, as Scrapy would answer in its own name.
"""

import difflib
import gc
import os
import pkgutil
import sys
from importlib import import_module

import squicrawl
from squicrawl import commands

_FIRST_COMMANDS = ("crawl", "status", "search", "serve", "export", "report")
_SPIDER_TOOLS = ("fetch", "parse", "shell", "view")


def main() -> None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "squicrawl.settings")
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    match sys.argv[1:]:
        case ["--version" | "-V" | "version"]:
            print(f"squicrawl {squicrawl.__version__}")
        case ["help", name]:
            _run([name, "--help"])
        case words if all(word.startswith("-") or word == "help" for word in words):
            print(_help())
        case words:
            _run(words)


def _run(words: list[str]) -> None:
    from scrapy.cmdline import _get_commands_dict, execute
    from scrapy.utils.project import get_project_settings

    from squicrawl.cli import exit_with
    from squicrawl.model.errors import BadArgument

    name = next((word for word in words if not word.startswith("-")), "")
    ours = _our_commands()
    # Scrapy's other commands, such as `runspider`, are not listed, but they work.
    if name not in ours and name not in _get_commands_dict(get_project_settings(), inproject=True):
        likely = difflib.get_close_matches(name, ours, 1)
        exit_with(BadArgument(f"there is no command {name!r}; try `squicrawl {likely[0] if likely else '--help'}`"))
    execute([sys.argv[0], *words])


def _our_commands() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(commands.__path__)]


def _help() -> str:
    others = [name for name in _our_commands() if name not in _FIRST_COMMANDS + _SPIDER_TOOLS]
    return f"""\
squicrawl {squicrawl.__version__}
{squicrawl.__doc__}

Usage:
  squicrawl COMMAND [options]
  squicrawl crawl links -a seed=https://example.org/ -a max_pages=100

Commands:
{_described([*_FIRST_COMMANDS, *others])}

To try a spider on one page:
{_described(list(_SPIDER_TOOLS))}

`squicrawl COMMAND --help` has a command's options, and `squicrawl crawl --help` the spiders' arguments."""


def _described(names: list[str]) -> str:
    lines = []
    for name in names:
        command = import_module(f"{commands.__name__}.{name}").Command()
        lines.append(f"  {name:<8} {command.short_desc()}")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
