<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ links.absolute("/new.atom") }}</id>
  <title>{{ site_title or "squicrawl" }}: new pages</title>
  <updated>{{ pages[0].date if pages else "1970-01-01T00:00:00Z" }}</updated>
  <link rel="self" type="application/atom+xml" href="{{ links.absolute("/new.atom") }}"/>
  <link rel="alternate" type="text/html" href="{{ links.absolute("/new") }}"/>
  {% for page in pages %}
  <entry>
    <id>{{ page.url }}</id>
    <title>{{ page.title | visible or page.url | readable }}</title>
    <link rel="alternate" href="{{ page.url }}"/>
    <updated>{{ page.date }}</updated>
    {% if page.is_dated %}
    <published>{{ page.date }}</published>
    {% endif %}
    <author><name>{{ page.root | host }}</name></author>
    <summary>{{ page.summary }}</summary>
  </entry>
  {% endfor %}
</feed>
