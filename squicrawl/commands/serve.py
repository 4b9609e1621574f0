import argparse
import logging
import threading
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from squicrawl.cli import StoreCommand
from squicrawl.model.errors import BadArgument, Problem

if TYPE_CHECKING:
    from squicrawl.web.audience import Audience

_HIGHEST_PORT = 65535
# The server's own bounds suit uploads and long sessions, and these pages have neither.
_BOUNDS = {"threads": 6, "max_request_header_size": 32_768, "max_request_body_size": 4096, "channel_timeout": 30}


class Command(StoreCommand):
    def syntax(self) -> str:
        return "[--port N] [--host ADDRESS] [--public-url URL]"

    def short_desc(self) -> str:
        return "Serve read-only pages for search and sites, to this machine or to the public"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 picks a free one")
        parser.add_argument(
            "--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1; any but loopback publishes"
        )
        parser.add_argument("--public-url", metavar="URL", help="publish; this is where the public finds the pages")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from squicrawl.search import upkeep
        from squicrawl.web.audience import Audience

        self.exactly(0, args)
        if not 0 <= opts.port <= _HIGHEST_PORT:
            raise BadArgument(f"--port must be from 0 to {_HIGHEST_PORT}")
        audience = Audience.of(opts.host, opts.public_url)
        with self.database() as database:
            upkeep.refresh(database, upkeep.FRESHNESS)
        server = self._listen(opts.host, opts.port, audience)
        threading.Thread(target=upkeep.follow, args=(self.database,), daemon=True).start()
        # A name with several addresses gets a server of another class.
        host, port = (getattr(server, "effective_listen", None) or [(server.effective_host, server.effective_port)])[0]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        known_as = f" as {audience.origin}{audience.folder}/" if audience.origin else ""
        print(f"Serving {address}{known_as}{' to the public' * audience.is_public} until Ctrl-C", flush=True)
        server.run()

    def _listen(self, host: str, port: int, audience: "Audience") -> Any:
        from waitress import create_server

        from squicrawl.web.app import App

        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        folder = unquote(audience.folder, "latin-1")  # as WSGI has paths
        try:
            return create_server(App(self.database, audience), host=host, port=port, url_prefix=folder, **_BOUNDS)
        except ValueError as error:
            raise BadArgument(f"--host must be an address of this machine, not {host!r}") from error
        except OSError as error:
            advice = "choose another with --port or --host"
            raise Problem(f"cannot listen on port {port} of {host}: {error.strerror}; {advice}") from error
