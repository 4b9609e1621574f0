"""The site graph as GraphML, which Gephi and networkx read. `export links -o FILE.graphml` uses it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO
from xml.sax.saxutils import escape, quoteattr

Record = Mapping[str, Any]

_NUMBER_TYPES = {"pages": "int", "inbound": "int", "depth": "int", "nearness": "double"}  # any other field is text
_ENDS = ("source", "target")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class GraphMLWriter:
    """Give it the sites, then the links, and call `finish`. A node's id is its site's root."""

    def __init__(self, file: TextIO, site_fields: Sequence[str], link_fields: Sequence[str]) -> None:
        self._file = file
        self._roots: set[str] = set()
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        self._declare("node", site_fields)
        self._declare("edge", [name for name in link_fields if name not in _ENDS])
        file.write('<graph edgedefault="directed">\n')

    def _declare(self, element: str, names: Iterable[str]) -> None:
        for name in names:
            kind = _NUMBER_TYPES.get(name, "string")
            self._file.write(f'<key id="{element}_{name}" for="{element}" attr.name="{name}" attr.type="{kind}"/>\n')

    def write_sites(self, sites: Iterable[Record]) -> int:
        for site in sites:
            self._roots.add(site["root"])
            self._file.write(f"<node id={quoteattr(site['root'])}>{_data('node', site)}</node>\n")
        return len(self._roots)

    def write_links(self, links: Iterable[Record]) -> int:
        count = 0
        for link in links:
            # A crawl that is running may have met a site since the sites were written.
            if link["source"] in self._roots and link["target"] in self._roots:
                ends = f"source={quoteattr(link['source'])} target={quoteattr(link['target'])}"
                self._file.write(f"<edge {ends}>{_data('edge', link)}</edge>\n")
                count += 1
        return count

    def finish(self) -> None:
        self._file.write("</graph>\n</graphml>\n")


def _data(element: str, record: Record) -> str:
    """GraphML has no null, so such a field is left out."""
    present = ((name, value) for name, value in record.items() if value is not None and name not in _ENDS)
    return "".join(f'<data key="{element}_{name}">{_text(value)}</data>' for name, value in present)


def _text(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)
    return escape(_NOT_IN_XML.sub("", text))
