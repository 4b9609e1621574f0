"""Ask the served pages within the process, and read what they answer."""

import json
from typing import NamedTuple
from urllib.parse import unquote
from wsgiref.util import setup_testing_defaults

import lxml.html

from squicrawl.model.sites import Role
from squicrawl.store import open_database
from squicrawl.web.app import App
from squicrawl.web.audience import Audience
from squicrawl.web.report import report
from squicrawl.web.selection import ServedSelection
from squicrawl.web.theme import Theme


class Answer(NamedTuple):
    body: str
    status: int = 200
    headers: dict | None = None

    def find(self, selector):
        return lxml.html.fromstring(self.body).cssselect(selector)

    def texts(self, selector):
        return [" ".join(" ".join(found.xpath(".//text()")).split()) for found in self.find(selector)]

    def text(self, selector="main"):
        return " ".join(self.texts(selector))

    def hrefs(self, selector):
        return [link.get("href") for link in self.find(selector)]

    def rows(self, table):
        return self.texts(f"{table} tr")[1:]

    def figures(self):
        counts = (int(count.replace(",", "")) for count in self.texts(".figures dd"))
        return dict(zip(self.texts(".figures dt"), counts, strict=True))

    def json(self):
        return json.loads(self.body)


def visitor(db, host="127.0.0.1", public_url=None, crawl=None, roles=tuple(Role), title=None, templates=None):
    theme = Theme(title, templates and str(templates))
    app = App(lambda: open_database(db), Audience.of(host, public_url), theme, ServedSelection(crawl, roles))

    def get(address, **environ):
        path, _, query = address.partition("?")
        environ |= {"PATH_INFO": unquote(path, "latin-1"), "QUERY_STRING": query}
        environ.setdefault("SERVER_PROTOCOL", "HTTP/1.1")
        setup_testing_defaults(environ)
        started = []
        body = b"".join(app(environ, lambda *start: started.extend(start)))
        status, headers, *_ = started
        assert not environ["wsgi.errors"].getvalue()
        return Answer(body.decode(), int(status[:3]), dict(headers))

    return get


def report_on(run):
    with open_database(run.db) as database:
        return Answer(report(database, run.crawl_id))
