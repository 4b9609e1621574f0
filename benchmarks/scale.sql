-- What days of crawling would have added to crawl 1. scale.py fills in the words in braces, and defines the functions.
-- Each blog has its home page fetched, which links to three others, and its posts queued. A tenth have a broken link.

pragma journal_mode = off;
pragma synchronous = off;
pragma cache_size = -2000000;
pragma temp_store = memory;
begin;

create temp table blogs (n integer primary key, number, site, root, host, home, title);
insert into blogs
    with recursive counter(n) as (select 0 union all select n + 1 from counter limit {sites}),
        roots as (select n, 'blog-number-' || n || '.test' as root from counter)
    select n, n + 1 + (select max(number) from sites), site_id(root), root, root || ':{port}',
        id_within(site_id(root), root || ':{port}/'), words(4)
    from roots;

create temp table friends (n integer, friend integer, primary key (n, friend)) without rowid;
insert or ignore into friends select n, popular_blog() from blogs cross join (values (1), (2), (3));
delete from friends where n = friend;

create temp table posts as
    with recursive counter(k) as (select 0 union all select k + 1 from counter limit {posts_each})
    select '/juttu/2026/' || k || '/a-post' as path from counter;

insert into sites (number, id, root, first_seen, last_seen, state, url, title, description, language)
    select number, site, root, {now}, {now}, {alive}, 'http://' || host || '/', title, words(15),
        case n % 6 when 0 then 'de' when 1 then 'fi' when 2 then 'ja' else 'en' end
    from blogs;

insert into queues (crawl, site_number, site, queued, requests, pages, lane, priority, standing, status)
    select 1, number, site, {posts_each}, 1, 1, {known_lane}, -50, -10, {free} from blogs;

insert into frontier (crawl, site_number, id, site, url, state, tier, priority, depth, parent, hint, revisit)
    select 1, number, id_within(site, host || path), site, 'http://' || host || path, {queued}, {usual_tier}, -40, 5,
        home, 'ma a short title', {usual_revisit}
    from blogs cross join posts;
insert into frontier (crawl, site_number, id, site, url, state, tier, priority, depth, revisit)
    select 1, number, home, site, 'http://' || host || '/', {indexed}, {usual_tier}, 0, 4, {usual_revisit} from blogs;
insert into frontier (crawl, site_number, id, site, url, state, reason, tier, priority, depth, parent, revisit)
    select 1, number, id_within(site, host || '/gone'), site, 'http://' || host || '/gone', {failed}, 404,
        {usual_tier}, 0, 5, home, {usual_revisit}
    from blogs where n % 10 = 0;

insert into pages (site_number, id, site, url, indexed, status, title, depth, fetched_at)
    select number, home, site, 'http://' || host || '/', true, 200, title, 4, '{timestamp}' from blogs;

insert into memos (crawl, site_number, id, site, page, links)
    select 1, number, home, site, home, (
        select pack_ids(json_group_array(id)) from (
            select other.home as id from friends join blogs other on other.n = friend where friends.n = blogs.n
            union all select id_within(site, host || '/gone') where n % 10 = 0
            union all select home + rowid from posts  -- stand-ins for their ids, which are slow to work out
        )
    )
    from blogs;

insert into edges (source_number, target_number, kind, pages, redirects, last_seen)
    select number, number - n + friend, {link}, 1, 0, {now} from friends join blogs using (n);
update sites set inbound = (select count(*) from edges where target_number = number);

commit;
pragma journal_mode = wal;
