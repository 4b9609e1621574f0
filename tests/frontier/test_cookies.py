from pathlib import Path

from tests.loopback import Reply, page


def gate(to):
    return Reply(status=302, headers={"Location": to, "Set-Cookie": "pass=secret; Path=/"})


def gated(hit):
    if hit.path == "/":
        return page("/in", "/in2")
    if hit.path.startswith("/gate"):
        return gate(hit.path.partition("=")[2] or "/in")
    if hit.path == "/later":
        return page(title="Later")
    if hit.headers.get("cookie") == "pass=secret":
        return page("/later", title=f"Inside {hit.path}")
    return Reply(status=302, headers={"Location": "/gate" if hit.path == "/in" else f"/gate?next={hit.path}"})


def inside(crawl):
    return sorted(item["title"] for item in crawl.items if item["indexed"] and "Inside" in item["title"])


def test_a_cookie_lasts_for_one_chain_of_redirects_and_is_never_stored(simulate, tmp_path):
    crawl = simulate({"start.test": gated}, db=str(tmp_path / "sites.db"))
    assert inside(crawl) == ["Inside /in", "Inside /in2"]
    assert sorted(hit.path for hit in crawl.hits if "cookie" in hit.headers) == ["/in", "/in2"]
    assert not any(b"secret" in file.read_bytes() for file in Path(tmp_path).glob("sites.db*") if file.is_file())


def test_a_gate_is_passed_wherever_a_run_was_stopped(simulate, tmp_path):
    for requests in range(3, 8):
        db = str(tmp_path / f"{requests}.db")
        runs = simulate({"start.test": gated}, db=db, requests=requests), simulate({"start.test": gated}, db=db)
        assert {title for run in runs for title in inside(run)} == {"Inside /in", "Inside /in2"}, requests


def test_a_gate_is_passed_again_when_its_page_is_due(simulate, clock, db):
    for _ in range(2):
        assert inside(simulate({"start.test": gated}, db=db)) == ["Inside /in", "Inside /in2"]
        clock.now += 60 * 86_400


def test_a_cookie_goes_to_no_other_site(simulate):
    crawl = simulate({"start.test/": gate("http://b.test/"), "b.test/": page()})
    assert crawl.pages()[-1] == "http://b.test/"
    assert not any("cookie" in hit.headers for hit in crawl.hits)


def test_a_gate_that_never_opens_is_a_loop(simulate):
    crawl = simulate({"start.test/": gate("/gate"), "start.test/gate": gate("/")})
    assert crawl.items[-1]["error"] == "redirect loop"
    assert len(crawl.pages()) <= 7
