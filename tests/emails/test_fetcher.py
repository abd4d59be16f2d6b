from tests.fuzz.targets import page

START = b"<p>Write to info@acme.test</p>"
REST = b'<!-- c --><?xml encoding="x"?><meta http-equiv=content-type content="a; charset=\'x\'"><meta/>'


def test_a_page_is_read_wherever_it_breaks_off():
    whole = page(None, START + REST)
    assert "info@acme.test" in repr(whole)
    assert [cut for cut in range(len(REST)) if page(None, START + REST[:cut]) != whole] == []
