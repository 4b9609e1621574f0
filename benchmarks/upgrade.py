"""Ten million URLs in a database of version 1: the migration, and then an edit of the seeds."""

import os
import shutil
import sqlite3
from contextlib import closing
from statistics import median

from benchmarks import webs
from benchmarks.harness import QUIET, bench, say
from tests.cli import ROOT

SITES, URLS_EACH = int(os.environ.get("BENCHMARK_SITES", "1000000")), 10

# Each site has one page fetched, which links to another site, and the rest queued.
_FILL = """
pragma journal_mode = delete; pragma page_size = 4096; vacuum;
pragma synchronous = off; pragma cache_size = -2000000; begin;
create temp table new as
    with recursive n(n) as (select 1 union all select n + 1 from n limit {sites})
    select random() as id, 'blog-number-' || n || '.test' as root, n from n order by 1;
create temp table urls as
    with recursive k(k) as (select 0 union all select k + 1 from k limit {each})
    select id & ~0xffffffffffff | random() & 0xffffffffffff as id, id as site, k,
        'http://' || root || ':{port}/' || iif(k, 'juttu/2026/' || k || '/a-post', '') as url
    from new, k order by 1;
insert into sites (id, root, first_seen, inbound) select id, root, 1800000000, 1 from new;
insert into links select a.id, b.id from new a join new b on b.rowid = a.rowid + 1;
insert into queues select 1, id, {each} - 1, 1, 1, -50, -10, 0, '{{"dilution":40}}' from new;
insert into frontier select 1, id, site, url, iif(k, 1, 3), null, -40, 5, site, 'ma a short title', 0, null from urls;
insert into pages select id, site, url, 1, 200, 'A blog', 5, null, '2027-01-01T00:00:00Z', null from urls where not k;
insert into memos select 1, id, site, '{{"title":"A blog"}}', randomblob(80) from urls where not k;
update tallies set count = count + {sites} * iif(name = 'queued', {each} - 1, 1)
    where crawl = 1 and reason = '' and name in ('queued', 'indexed', 'sites', 'reached');
commit; pragma journal_mode = wal;
"""


def upgrade():
    with bench(webs.sparse()) as run:
        shutil.copy(ROOT / "tests/store/version1/sqlite.db", run.db)
        with closing(sqlite3.connect(run.db)) as connection:
            connection.executescript(_FILL.format(sites=SITES, each=URLS_EACH, port=run.web.port))
        cost = run.measure(lambda: run.launch("crawls", **QUIET))
        say(f"migration of {SITES * URLS_EACH:,} URLs", f"{cost.wall:.0f} s, {cost.peak_mb:.0f} MB")

        def start(*seeds):
            seed = " ".join(f"http://{name}.test/" for name in seeds)
            cost = run.ours(crawl="links-1", seed=seed, max_pages=3, refresh="never", is_fresh=False)
            return cost.hits[0].time - cost.began

        start("s1", "s2")
        pairs = [(start(f"s{n}", f"s{n + 1}"), start(f"s{n + 1}", f"s{n + 2}")) for n in range(1, 4)]
        same, edited = map(median, zip(*pairs, strict=True))
        say("start to first request", f"{same:.2f} s, and {edited:.2f} s after an edit of the seeds")
