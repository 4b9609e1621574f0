create table pages (  -- what the web said of each page, whichever crawl, spider or twin asked: model/pages.py
    site_number bigint not null,
    id bigint not null,  -- shared by the URL's twins, but see `blank_record` in policy/pages.py
    site bigint not null,
    url text not null,  -- the twin that was last asked
    is_private boolean not null default false,  -- it is one crawl's own, and has no text and no links

    -- The latest request, as the pipelines left its item
    indexed boolean not null,
    status integer,
    error text,
    fetched_at text not null,
    depth integer not null,
    found_on text,
    extra text,  -- JSON: the fields that the user's pipelines added
    failing_since bigint,

    -- The latest content. It outlasts trouble that may pass. Its text is in `documents`, under the same id.
    revision integer not null default 0,  -- rises whenever the content is replaced or withdrawn
    body_hash bigint,
    may_keep_text boolean not null default false,
    title text,
    description text,
    language text,
    feed text,
    is_redirect boolean not null default false,
    links_seen_at bigint not null default 0,
    links {blob},  -- packed ids: those of the URLs on other sites, or of where it redirects to, then the site of each
    primary key (site_number, id)
);
