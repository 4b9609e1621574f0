"""The project's defaults. `-s NAME=VALUE` overrides any of them; docs/reference.md explains them."""

import os
from pathlib import Path

from scrapy.utils.conf import closest_scrapy_cfg


def _default_database() -> str:
    """In a subfolder of a Scrapy project it is the project's, unless the subfolder has one of its own."""
    here = Path("data/sites.db")
    project_file = closest_scrapy_cfg()
    if not project_file or here.exists():
        return str(here)
    return os.path.relpath(Path(project_file).parent / here)


BOT_NAME = "squicrawl"
SPIDER_MODULES = ["squicrawl.spiders"]
NEWSPIDER_MODULE = "squicrawl.spiders"
COMMANDS_MODULE = "squicrawl.commands"
ASYNCIO_EVENT_LOOP = "uvloop.Loop"

SQUICRAWL_DB = os.environ.get("SQUICRAWL_DB") or _default_database()
SQUICRAWL_ALLOW_NETWORKS = os.environ.get("SQUICRAWL_ALLOW_NETWORKS", "")
SQUICRAWL_CONTACT = os.environ.get("SQUICRAWL_CONTACT", "")
SQUICRAWL_DNS_SERVERS = os.environ.get("SQUICRAWL_DNS_SERVERS", "")
SQUICRAWL_MAX_SIZE = os.environ.get("SQUICRAWL_MAX_SIZE", "")
SQUICRAWL_WARC = os.environ.get("SQUICRAWL_WARC", "")
SQUICRAWL_PAGE_MAXSIZE = os.environ.get("SQUICRAWL_PAGE_MAXSIZE", 5 * 1024 * 1024)
SQUICRAWL_RENDER_TIMEOUT = os.environ.get("SQUICRAWL_RENDER_TIMEOUT", 30)
SQUICRAWL_RENDER_PAGES = os.environ.get("SQUICRAWL_RENDER_PAGES", 4)

# Manners
ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY = 1.0
CONCURRENT_REQUESTS = 320
CONCURRENT_REQUESTS_PER_DOMAIN = 1
DEFAULT_REQUEST_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}

# Safety
DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_TIMEOUT = 30
DOWNLOAD_MAXSIZE = 50 * 1024 * 1024
DNS_TIMEOUT = 6
REDIRECT_MAX_TIMES = 10
CONNECTION_KEEPALIVE_TIMEOUT = 30
CONCURRENT_CONNECTIONS_PER_HANDLER = 400  # kept open, each of which holds 100 to 200 KB with TLS
COOKIES_ENABLED = False
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

# Output
FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {"csv": "squicrawl.extensions.output.CsvExporter"}
FEED_STORAGES = dict.fromkeys(("", "file"), "squicrawl.extensions.output.LocalFeedStorage")
LOG_LEVEL = "INFO"
LOG_LEVELS = {"scrapy": "WARNING", "asyncio": "ERROR", "protego": "WARNING", "scrapy-playwright": "CRITICAL"}
LOG_FORMAT = "%(asctime)s %(levelname)s: %(message)s"
LOG_VERSIONS: list[str] = []
LOGSTATS_INTERVAL = 30

# Components. They stay on when a spider's custom_settings name others; set one to None to turn it off.
SPIDER_MIDDLEWARES = {
    "squicrawl.middlewares.priority.DomainRootPriorityMiddleware": 20,
}
DOWNLOADER_MIDDLEWARES = {"squicrawl.middlewares.render.RenderMiddleware": 540}
ITEM_PIPELINES = {"squicrawl.pipelines.StorePipeline": 900}
EXTENSIONS = {
    "squicrawl.extensions.progress.Progress": 0,
    "squicrawl.extensions.size_limit.SizeLimit": 0,
    "squicrawl.extensions.indexer.Indexer": 0,
    "squicrawl.extensions.warc.WarcArchive": 0,
}
