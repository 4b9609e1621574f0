create table entries (
    id bigint primary key,  -- of the feed and the entry's guid
    site bigint not null,  -- of the entry's URL
    feed_site bigint not null,
    url text not null,
    feed text not null,
    title text,
    published text
);
