<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ host[:16] }}</ShortName>
  <Description>Search the pages that squicrawl has gathered at {{ host }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Url type="text/html" template="{{ home }}/?q={searchTerms}"/>
  <Url type="application/json" template="{{ home }}/search.json?q={searchTerms}&amp;page={startPage?}"/>
  <Url type="application/opensearchdescription+xml" rel="self" template="{{ home }}/opensearch.xml"/>
</OpenSearchDescription>
