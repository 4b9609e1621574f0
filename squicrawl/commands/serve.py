import argparse
import logging

from squicrawl.cli import StoreCommand
from squicrawl.model.errors import BadArgument, Problem


class Command(StoreCommand):
    def syntax(self) -> str:
        return "[--port N]"

    def short_desc(self) -> str:
        return "Serve a read-only search page on this machine"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 picks a free one")

    def work(self, args: list[str], opts: argparse.Namespace) -> None:
        from waitress import create_server

        from squicrawl.web.app import make_app

        self.exactly(0, args)
        if not 0 <= opts.port <= 65535:
            raise BadArgument("--port must be from 0 to 65535")
        self.database().close()
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        try:
            server = create_server(make_app(self.database), host="127.0.0.1", port=opts.port)
        except OSError as error:
            raise Problem(f"cannot listen on port {opts.port}: {error.strerror}; choose another with --port") from error
        print(f"Serving http://127.0.0.1:{server.effective_port}/ until Ctrl-C", flush=True)
        server.run()
