import random

from squicrawl.extract.html import read_markup
from squicrawl.extract.messages import RecordUnpacker, pack_record


def test_records_arrive_whole_however_the_bytes_are_cut():
    rng = random.Random(1)
    markups = ["".join(f"<a href=/{rng.randrange(30)}>x</a>" for _ in range(n % 9)) for n in range(50)]
    records = [read_markup(markup, "http://a.test/") for markup in markups]
    data = b"".join(map(pack_record, records))
    unpacker = RecordUnpacker()
    assert [record for at in range(0, len(data), 7) for record in unpacker.feed(data[at : at + 7])] == records
