"""Ten million URLs in a database of format 1: each step of the migration, and then an edit of the seeds."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks import webs
from benchmarks.harness import open_bench, report
from benchmarks.scale import SITES
from squicrawl.model.urls import id_within, site_id
from squicrawl.store import migrations, open_database
from tests.store.released import restore

URLS_EACH = 10

# Each site has its home page fetched, which links to another site, and the rest of its URLs queued.
# The id of a URL is a hash of it without its scheme, and that of a page is a hash of its whole URL.
_FILL = """
pragma journal_mode = delete; pragma page_size = 4096; vacuum;
pragma synchronous = off; pragma cache_size = -2000000; begin;
create temp table new as
    with recursive n(n) as (select 1 union all select n + 1 from n limit {sites}),
        roots as (select 'blog-number-' || n || '.test' as root from n)
    select site_id(root) as id, root, id_within(site_id(root), root || ':{port}/') as home from roots order by 1;
create temp table urls as
    with recursive k(k) as (select 0 union all select k + 1 from k limit {each}),
        named as (select *, root || ':{port}/' || iif(k, 'juttu/2026/' || k || '/a-post', '') as name from new, k)
    select id_within(id, name) as id, id as site, k, home, 'http://' || name as url from named order by 1;
insert into sites (id, root, first_seen, inbound) select id, root, 1800000000, 1 from new;
insert into links select a.id, b.id from new a join new b on b.rowid = a.rowid + 1;
insert into queues select 1, id, {each} - 1, 1, 1, -50, -10, 0, '{{"dilution":40}}' from new;
insert into frontier select 1, id, site, url, iif(k, 1, 3), null, -40, 5, home, 'ma a short title', 0, null from urls;
insert into pages select id_within(site, url), site, url, 1, 200, 'A blog', 5, null, '2027-01-01T00:00:00Z', null
    from urls where not k;
insert into memos select 1, id, site, '{{"title":"A blog"}}', randomblob(80) from urls where not k;
update tallies set count = count + {sites} * iif(name = 'queued', {each} - 1, 1)
    where crawl = 1 and reason = '' and name in ('queued', 'indexed', 'sites', 'reached');
commit; pragma journal_mode = wal;
"""


def upgrade():
    with open_bench(webs.sparse()) as bench:
        _fill(restore(1, bench.db), bench.web.port)
        _report_migration(bench)
        _report_starts(bench)


def _report_migration(bench):
    urls = f"{SITES * URLS_EACH:,} URLs"
    began = time.process_time()
    with mock.patch.object(migrations, "VERSION", 2):
        open_database(bench.db).close()
    report(f"{urls}, from format 1 to 2", f"{time.process_time() - began:.0f} CPU s")
    size = Path(bench.db).stat().st_size
    cost = bench.command("crawls")
    report(f"{urls}, from format 2 to 3", f"{cost.cpu_seconds:.0f} CPU s", f"{cost.peak_mb:.0f} MB")
    report("  the file", f"{size / 1e6:,.0f} MB before", f"{Path(bench.db).stat().st_size / 1e6:,.0f} MB after")


def _report_starts(bench):
    _time_to_first_request(bench, 1)
    unchanged = []
    edited = []
    for number in range(1, 4):
        unchanged.append(_time_to_first_request(bench, number))
        edited.append(_time_to_first_request(bench, number + 1))
    report("start to first request", f"{median(unchanged):.2f} s")
    report("  after an edit of the seeds", f"{median(edited):.2f} s")


def _fill(path, port):
    with closing(sqlite3.connect(path)) as connection:
        connection.create_function("site_id", 1, site_id)
        connection.create_function("id_within", 2, id_within)
        connection.executescript(_FILL.format(sites=SITES, each=URLS_EACH, port=port))


def _time_to_first_request(bench, number):
    """With two seeds, from the site of that number on."""
    seeds = f"http://s{number}.test/ http://s{number + 1}.test/"
    cost = bench.resumed_crawl(crawl="links-1", seed=seeds, max_pages=3, refresh="never")
    return cost.seconds_to_first_request
