"""`serve`: the search, the sites and the status as web pages."""

import argparse
import logging
import threading
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from squicrawl.cli import StoreCommand, add_member_options, add_theme_options, chosen_members, parse_roles
from squicrawl.model.errors import BadArgument, Problem

if TYPE_CHECKING:
    from squicrawl.web.app import App
    from squicrawl.web.audience import Audience

_HIGHEST_PORT = 65535
_SERVER_OPTIONS = {
    # Waitress's own bounds suit uploads and long sessions, and these pages have neither.
    "threads": 6,
    "max_request_header_size": 32_768,
    "max_request_body_size": 4096,
    "channel_timeout": 30,
    # The application believes none of these headers, but it must see them to know that a proxy is there.
    "clear_untrusted_proxy_headers": False,
}


class Command(StoreCommand):
    """Runs `web.app` under Waitress, and keeps the search index current meanwhile."""

    def syntax(self) -> str:
        return (
            "[--port N] [--host ADDRESS] [--public-url URL] [--crawl NAME [--role ROLES]] "
            "[--title TEXT] [--templates FOLDER]"
        )

    def short_desc(self) -> str:
        return "Serve read-only pages for search and sites, to this machine or to the public"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 picks a free one")
        parser.add_argument(
            "--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1; any but loopback publishes"
        )
        parser.add_argument("--public-url", metavar="URL", help="publish; this is where the public finds the pages")
        add_member_options(parser)
        add_theme_options(parser)

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.search import upkeep
        from squicrawl.web.app import App
        from squicrawl.web.audience import Audience
        from squicrawl.web.selection import ServedSelection
        from squicrawl.web.theme import Theme

        self.expect_arguments(0, args)
        if not 0 <= opts.port <= _HIGHEST_PORT:
            raise BadArgument(f"--port must be from 0 to {_HIGHEST_PORT}")
        audience = Audience.of(opts.host, opts.public_url)
        theme = Theme(opts.title, opts.templates)
        with self.database() as database:
            chosen_members(database, opts)  # so that a mistyped name is refused now, and not to each visitor
            upkeep.refresh(database, upkeep.FRESHNESS)

        app = App(self.database, audience, theme, ServedSelection(opts.crawl, parse_roles(opts.role)))
        server = _listen(app, opts.host, opts.port, audience)
        threading.Thread(target=upkeep.follow, args=(self.database,), daemon=True).start()
        known_as = f" as {audience.origin}{audience.folder}/" if audience.origin else ""
        to_whom = " to the public" if audience.is_public else ""
        print(f"Serving {_address_of(server)}{known_as}{to_whom} until Ctrl-C", flush=True)
        server.run()


def _listen(app: "App", host: str, port: int, audience: "Audience") -> Any:
    from waitress import create_server

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    folder = unquote(audience.folder, "latin-1")  # as WSGI has paths
    try:
        return create_server(app, host=host, port=port, url_prefix=folder, **_SERVER_OPTIONS)
    except ValueError as error:
        raise BadArgument(f"--host must be an address of this machine, not {host!r}") from error
    except OSError as error:
        advice = "choose another with --port or --host"
        raise Problem(f"cannot listen on port {port} of {host}: {error.strerror}; {advice}") from error


def _address_of(server: Any) -> str:
    # For a name with several addresses, Waitress makes a server of another class, which lists them.
    listening = getattr(server, "effective_listen", None) or [(server.effective_host, server.effective_port)]
    host, port = listening[0]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
