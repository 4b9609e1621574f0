import pytest

from squicrawl.net.http.content_type import content_type_of


@pytest.mark.parametrize(
    ("headers", "content_type"),
    [
        (["text/html", ""], "text/html"),
        (["text/html", "cannot-parse"], "text/html"),
        (["text/html;charset=gbk", "*/*"], "text/html;charset=gbk"),
        (["text/plain;charset=gbk, text/html"], "text/html"),
        (["text/html;charset=gbk;a=b", "TEXT/html;x=y"], "TEXT/html;x=y;charset=gbk"),
        (["text/html;charset=gbk", "x/x", "text/html;x=y"], "text/html;x=y"),
        (['text/html;x=", text/plain"'], 'text/html;x=", text/plain"'),
        (["*/*"], ""),
    ],
)
def test_several_content_types_make_one(headers, content_type):
    assert content_type_of([header.encode() for header in headers]) == content_type.encode()
