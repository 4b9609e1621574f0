import pytest
from hypothesis import given
from hypothesis import strategies as st

from squicrawl.model.text import clean, clean_lines, clean_title, has_email, printable, without_email


@pytest.mark.parametrize(
    "text", ["@ann@social.example", "logo@2x.png", "icon@1.5x.min.WEBP", "a@dark.svg", "lib@1.2.3", "getty@tty.service"]
)
def test_handles_and_file_names_are_no_addresses(text):
    assert clean(f"See {text}.") == f"See {text}."
    assert not has_email(f"http://a.test/{text}")
    assert not has_email(f"http://a.test/?to=%2F{text.replace('@', '%40')}")


@pytest.mark.parametrize("address", ["ann@a.test", "Ann.B+c@mail.a.test", "zoë@bücher.example", "a@2x.com", "a@b.pngs"])
def test_addresses_are_masked_in_text(address):
    assert clean(f"{address}, or <{address}>.") == "…, or <…>."


@pytest.mark.parametrize(
    ("path", "masked"),
    [
        ("/list/ann@b.test/1.html", "/list/…/1.html"),
        ("/ann%40b.test.html?q=%C3%A9%20%23", "/….html?q=%C3%A9%20%23"),
        ("/?next=%2Fto%3Dann%2540b.test&cc=bob@b%C3%BC.test", "/?next=/to=…&cc=…"),
    ],
)
def test_addresses_are_masked_in_urls(path, masked):
    assert has_email(f"http://a.test{path}")
    assert not has_email(f"http://a.test{masked}")
    assert without_email(f"http://a.test{path}") == f"http://a.test{masked}"


@pytest.mark.parametrize(
    "title", ["", " \xa0", "\u200b\u200e \ufeff", "\u3164", "\u2800\u2800", "\ufe0f\u2060", "\x1b"]
)
def test_an_invisible_title_is_no_title(title):
    assert clean_title(title) is None
    assert "★" in clean_title(f"{title}★")


@given(st.text("aé \n\t\r\x0c\x1b\x85\xa0\xad\u2003\u200d\u202e"))
def test_clean_text_is_its_printable_words(text):
    assert clean(text) == " ".join(filter(None, map(printable, text.split())))


@given(st.text("a.é@ \n\t\r\0\x1c\x85\xa0\xad\u200b\u202e\u2028\u3000\ud800"))
def test_a_text_is_cleaned_as_each_of_its_lines_would_be(text):
    assert clean_lines(text) == "\n".join(filter(None, map(clean, text.split("\n"))))
