import pytest

from squicrawl.extract.html import Extras, read_markup
from squicrawl.extract.language import language_code, language_of

STORY = "The otters came back to the river in spring, and the whole village went down to watch them play."
GALICIAN = "As londras volveron ao río na primavera, e toda a aldea baixou para velas xogar entre as pedras da beira."
CODE = "".join(
    f"public static void handle{n}(String request) throws Exception {{ return the(value); }}\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (STORY, "en"),
        (f"\x00{STORY}\ufdd0\n<", "en"),
        ("Die Otter kamen im Frühling an den Fluss zurück, und das ganze Dorf sah ihnen beim Spielen zu.", "de"),
        ("הלוטרות חזרו אל הנהר באביב, וכל הכפר ירד לראות אותן משחקות.", "he"),
        ("水獺在春天回到了河裡\uff0c全村的人都來看牠們玩耍。", "zh"),
        ("Home", None),
        ("12 345 " * 50, None),
        ("", None),
    ],
)
def test_language(text, language):
    assert language_of(text) == language


@pytest.mark.parametrize(
    ("tag", "code"),
    [("zh-CN", "zh"), (" PT_br", "pt"), ("nb", "no"), ("deu", "de"), ("en-US, de", None), ("xx", None), ("", None)],
)
def test_language_tags(tag, code):
    assert language_code(tag) == code


@pytest.mark.parametrize(
    ("markup", "language"),
    [
        (f"<html lang=zh-CN><p>下面是代码</p><pre>{CODE}</pre>", "zh"),
        (f"<html lang=de><p>Der Code:</p><pre>{CODE}</pre>", "de"),
        (f"<html lang=de><p>{STORY}", "en"),
        (f"<html lang=gl><p>{GALICIAN}", "gl"),
        (f"<html lang=gl><p>{STORY}", "en"),
        ("<meta http-equiv=Content-Language content=fr><p>Accueil", "fr"),
        ("<meta property=og:locale content=it_IT><p>Casa", "it"),
        ("<p>Run apt-get install with sudo: 下面的命令会安装所有需要的软件包然后重新启动系统", "zh"),
        (f"<pre>{STORY}</pre>", "en"),
    ],
    ids=range(9),
)
def test_a_declared_language_counts_where_the_text_cannot_tell(markup, language):
    assert read_markup(markup, "http://a.test/", Extras.MAIN_TEXT).text.language == language
