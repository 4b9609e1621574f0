-- Each URL once, as the crawl that got furthest with it saw it.
create view urls as
select f.url, s.root, f.state = 3 as indexed, f.state = 1 as queued,
    coalesce((select wording from reasons where code = f.reason), 'HTTP ' || f.reason) as reason,
    f.depth, f.crawl, f.id
from frontier f join sites s on s.number = f.site_number
where not exists (
    select 1 from crawls c cross join frontier g
    where c.id <> f.crawl and g.crawl = c.id and g.site_number = f.site_number and g.id = f.id
        and (g.state, g.crawl) > (f.state, f.crawl)
);

-- The site graph by the ids of the sites.
create view links as
select s.id as source, t.id as target, e.kind, e.pages, e.redirects, e.last_seen
from edges e join sites s on s.number = e.source_number join sites t on t.number = e.target_number;
