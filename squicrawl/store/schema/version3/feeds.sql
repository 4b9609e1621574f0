create table feeds (  -- each URL on a crawl's list, and what it has proved to be: Source in store/feeds.py
    crawl bigint not null,
    id bigint not null,  -- of the URL as listed
    url text not null,
    kind smallint not null,  -- Kind in store/feeds.py
    is_seed boolean not null,
    is_listed boolean not null,  -- a seed, or named by a list that is
    is_retired boolean not null,  -- it has left the list, and what was queued for it has been dropped
    members {blob},  -- of a list: the ids that it names, 8 bytes each, little-endian
    address text not null,  -- where the feed is, after a move or as found on a home page
    polled bigint not null,  -- the frontier's row that each run asks first
    awaited bigint,  -- the row that the last poll led on to, until that answers
    feed_id bigint,  -- which feed it is. Crawls share this, and a move keeps it.
    read_from bigint,  -- the id of the URL that last gave the feed
    title text,
    home text,
    is_history_whole boolean not null,
    error text,  -- why it fails, or else what could not be read
    failing_since bigint,
    retry_at bigint,
    reported_at bigint,  -- when it had failed for a week
    name text,  -- as the list gives it
    has_login boolean not null default false,  -- it was listed with one, which `url` has lost
    deny text,  -- the pattern for the entries to leave out, as it was in the last run
    primary key ({by_crawl[id]})
) {clustered};
create index feeds_by_reading on feeds (read_from);

create table entries (
    id bigint primary key,  -- of `feed_id` and the entry's guid
    site bigint not null,  -- of the entry's URL
    feed_site bigint not null,
    feed_id bigint not null,
    url text not null,
    feed text not null,
    title text,
    published text,
    author text,
    summary text,
    first_seen text not null,
    date text not null,  -- its place in a planet, which never rises; empty if its age is unknown
    has_page_text boolean not null default false,  -- its document holds the text of its page
    updated text,  -- when it was last edited
    authors text,  -- one to a line, if `author` names several
    enclosure text,
    enclosure_type text,
    digest bigint  -- of what readers see of it, to tell an edit; null until this release has read it
);
create index entries_by_feed on entries (feed_id, date);
create index entries_by_date on entries (date);

create table entry_contents (  -- apart from `entries`, so that a planet's posts are chosen without reading it
    id bigint primary key,
    html {blob} not null  -- Zstandard of sanitised HTML
);

create table seen_entries (  -- the version of each entry that a crawl last yielded: Version in model/entries.py
    id bigint not null,
    crawl bigint not null,
    digest bigint,
    updated text not null,
    primary key (id, crawl)
) {clustered};
