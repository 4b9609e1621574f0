<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ (site_title or host) | truncate(16, false, "", 0) }}</ShortName>
  <Description>Search {{ site_title or "the pages that squicrawl has gathered at " ~ host }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Url type="text/html" template="{{ links.absolute("/") }}?q={searchTerms}"/>
  <Url type="application/json" template="{{ links.absolute("/search.json") }}?q={searchTerms}&amp;page={startPage?}"/>
  <Url type="application/opensearchdescription+xml" rel="self" template="{{ links.absolute("/opensearch.xml") }}"/>
</OpenSearchDescription>
