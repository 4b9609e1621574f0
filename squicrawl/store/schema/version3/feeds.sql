-- What the `feeds` spider keeps: its lists, their polls, and the entries of their feeds.

create table feeds (  -- each URL on a crawl's list, and what it has proved to be: Subscription in model/feeds.py
    crawl bigint not null,
    id bigint not null,  -- of the URL as listed
    url text not null,
    kind smallint not null,  -- SubscriptionKind in model/feeds.py
    name text,  -- as the list gives it
    has_login boolean not null default false,  -- it was listed with one, which `url` has lost
    is_seed boolean not null,
    is_listed boolean not null,  -- a seed, or named by a list that is
    is_retired boolean not null,  -- it has left the list, and what was queued for it has been dropped
    members {blob},  -- of a list: the ids that it names, 8 bytes each, little-endian
    address text not null,  -- where the feed is, after a move or as found on a home page
    feed_id bigint,  -- which feed it is. Crawls share this, and a move keeps it.
    read_from bigint,  -- the id of the URL that last gave the feed
    title text,  -- as the feed gives it
    home text,
    is_history_whole boolean not null,  -- its oldest page has been reached
    deny text,  -- the pattern for the entries to leave out, as it was in the last run
    primary key ({by_crawl[id]})
) {clustered};
create index feeds_by_reading on feeds (read_from);

create table polls (  -- one for each row of `feeds`: Poll in model/feeds.py
    crawl bigint not null,
    id bigint not null,
    url_id bigint not null,  -- the URL that each run asks first
    awaited bigint,  -- the URL that the last answer led on to, until that answers too
    error text,  -- why it fails, or else what could not be read
    failing_since bigint,
    retry_at bigint,
    reported_at bigint,  -- when it had failed for a week
    primary key ({by_crawl[id]})
) {clustered};

create table feed_parts (  -- the older pages of feeds, and the sitemaps that another document named
    crawl bigint not null,
    id bigint not null,  -- of its URL
    site bigint not null,
    subscription bigint not null,  -- the id in `feeds` that led to it
    kind smallint not null,  -- PartKind in model/feeds.py
    primary key (crawl, id)
) {clustered};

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
