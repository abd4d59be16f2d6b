import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nursery_tasks.files.tables import TableError, read_table, table

COLUMNS = {"client": ["client", "client tag"], "zips": ["zip code", "zip"]}
PLAIN = "client,zip\nmüller,02138\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, COLUMNS, ["client", "zips"], **options)


def values(found):
    return [(row.cells["client"], row.cells["zips"]) for row in found.rows]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.replace(",", separator) for separator in ",;\t|"),
        *(PLAIN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]),
        PLAIN.replace("\n", "\r"),
        "sep=!\r\nclient!zip\r\nmüller!02138",
        'Clients, May\n\n;CLIENT_TAG ;;"ZIP Code(s)";\n;;;;\n; müller;;="02138";\n',
        "```csv\nclient,zip,fee\n,,(USD)\n\x1b[32mmüller\x1b[0m,02138,5\nTotal,,5\n```",
        PLAIN + "client,zip\n# checked\nTotal,\n",
    ],
)
def test_text_is_read_however_it_was_saved(path, content):
    assert values(read(path, content)) == [("müller", "02138")]


def test_a_guessed_code_page_is_reported_and_can_be_overruled(path):
    name = "Стоматология на Тверской улице"
    found = read(path, f"client;zip\n{name};101000".encode("cp1251"))
    assert values(found) == [(name, "101000")]
    assert "cp1251" in found.notes[0]
    assert values(read(path, "client;zip\nŁódź;1".encode("cp1250"), encoding="cp1250")) == [("Łódź", "1")]


@pytest.mark.parametrize("plain_rows", [0, 20_000])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "name", ["Peña", "São Paulo", "Crêperie d’Anne", "£5 Shop", "ACME®", "Åre", "Straße"]
)
def test_one_accent_is_read_rightly_wherever_it_stands(path, name, encoding, plain_rows):
    content = "client;zip\n" + "Acme Dental;80302\n" * plain_rows + f"{name};1"
    assert values(read(path, content.encode(encoding)))[-1] == (name, "1")


def test_plain_ascii_needs_no_word_about_its_encoding(path):
    assert read(path, "client,zip\nacme,80302").notes == []


def test_a_no_break_space_is_a_space(path):
    assert values(read(path, "client,zip\nAcme\xa0Dental,SW1A\xa01AA")) == [("Acme Dental", "SW1A 1AA")]


def test_commas_in_a_file_of_one_column_are_text(path):
    path.write_text('query\ndentists, Boulder\n"cafés, Denver"\n')
    found = read_table(path, {"query": ["query"]}, ["query"])
    assert [row.cells["query"] for row in found.rows] == ["dentists, Boulder", "cafés, Denver"]


def test_a_client_may_be_called_total(path):
    assert values(read(path, "client,zip\nTotal,75001")) == [("Total", "75001")]


def test_a_listing_may_spread_over_columns(path):
    assert values(read(path, "client,zip 1,zip 2\na,1,2,3\n", listing="zips")) == [("a", "1\n2\n3")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("client,zip\n", "no rows"),
        ("who,where\na,1", "No header row.*'who,where'"),
        ('client,zip\na,1\n"b,2\nc,3', "Row 3: a quote"),
        ("client,zip\n\na,1,2", "Row 3 has more cells"),
        ("client,zip\na,#N/A", "Row 2: zips is a formula"),
        ("client,zip,ZIP\na,1,2", "could both be"),
        (b"\xd0\xcf\x11\xe0....", "old .xls"),
        (b"PK\x03\x04 cut short", "damaged"),
        *(
            (f"client,zip\n{name},1\n".encode() + b"Zo\xeb,2", "Only part of the file is UTF-8")
            for name in ["Peña", "Café Müller", "Ann’s", "São Paulo"]
        ),
        (b"%PDF-1.4 \x00 stream", "neither text"),
    ],
)
def test_a_refusal_names_its_cause(path, content, cause):
    with pytest.raises(TableError, match=cause):
        read(path, content)


def test_every_visible_sheet_with_the_columns_is_read(path):
    book = workbook(
        Help=[["Fill in the next sheet"]],
        East=[["Eastern clients"], [], [None, "Client", "ZIP"], [None, "a", 2138], [None, None, 2139.0]],
        West=[["zip", "client"], ["80302", "b"]],
        Old=[["client", "zip"], ["c", 1]],
    )
    book["East"].merge_cells("B4:B5")
    book["Old"].sheet_state = "hidden"
    book.save(path)
    found = read(path)
    assert values(found) == [("a", "2138"), ("a", "2139"), ("b", "80302")]
    assert found.rows[0].where == "Sheet 'East', row 4"
    assert all(name in " ".join(found.notes) for name in ["Help", "East", "West", "Old"])
    assert values(read(path, sheet="old")) == [("c", "1")]


@pytest.mark.parametrize("cell", ["#N/A", "=VLOOKUP(1,X:Y,2)"])
def test_a_formula_without_a_result_is_not_an_empty_cell(path, cell):
    workbook(A=[["client", "zip"], ["a", cell]]).save(path)
    with pytest.raises(TableError, match="row 2: zips is a formula"):
        read(path)


def test_a_workbook_is_measured_before_it_is_parsed(path):
    book = workbook(A=[["client", "zip"], ["a", 1]])
    book["A"]["ZZ20000"] = "stray"
    book.save(path)
    with pytest.raises(TableError, match="column ZZ and row 20000"):
        read(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("padding", bytes(100 * 2**20))
    with pytest.raises(TableError, match="unpacks to more"):
        read(path)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_ROWS", "more than 30 rows"), ("MAX_FILE_BYTES", "larger")]
)
def test_size_is_bounded(path, monkeypatch, limit, cause):
    monkeypatch.setattr(table, limit, 30)
    with pytest.raises(TableError, match=cause):
        read(path, "client,zip\n" + "a,1\n" * 31)


def test_damage_gives_rows_or_a_refusal(path):
    workbook(A=[["client", "zip"], ["a", 1]]).save(path)

    @settings(max_examples=100)
    @given(st.sampled_from([path.read_bytes(), PLAIN.encode()]), st.integers(0, 5000), st.binary(max_size=4))
    def check(whole, place, junk):
        place %= len(whole)
        try:
            assert read(path, whole[:place] + junk + whole[place + len(junk) :]).rows
        except TableError as error:
            assert error.args

    check()


def queries(path, content):
    if content:
        path.write_text(content)
    found = read_table(path, {"query": ["query"], "city": ["city"]}, ["query"], bare="query")
    return [row.cells["query"] for row in found.rows]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "vets in Boulder\ninns in Lyons, CO\nspas,Vail",
            ["vets in Boulder", "inns in Lyons, CO", "spas,Vail"],
        ),
        ('```\n# May\n"vets, Vail"\n\n```', ["vets, Vail"]),
        ('"family dentist" in Boulder\n"a b" or "c"', ['"family dentist" in Boulder', '"a b" or "c"']),
        ('city,query\nVail,"family dentist" open late', ['"family dentist" open late']),
        ('query\n"a\n""b"" c"', ['a\n"b" c']),
    ],
)
def test_typed_lines_are_read_as_they_stand(path, content, expected):
    assert queries(path, content) == expected


@pytest.mark.parametrize(
    "content", ["what,town\nvets,Vail", "what, city\nvets, Vail", "vets\tVail", "city\nVail"]
)
def test_a_table_with_an_unknown_header_is_no_plain_list(path, content):
    with pytest.raises(TableError, match="No header row"):
        queries(path, content)


def test_a_workbook_is_a_plain_list_only_if_it_has_one_sheet(path):
    workbook(A=[["vets"], ["inns"]]).save(path)
    assert queries(path, None) == ["vets", "inns"]
    workbook(A=[["vets"]], Help=[["Fill in A"]]).save(path)
    with pytest.raises(TableError, match="No header row"):
        queries(path, None)


def save_raw(path, rows, after="", strings="<sst>"):
    """A workbook whose sheet is this XML, with one shared text of a megabyte."""
    workbook(A=[["a"]]).save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>"
    parts["xl/sharedStrings.xml"] = f"{strings}<si><t>{'a ' * 2**19}</t></si></sst>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


ONE, LONG = "<c><v>1</v></c>", '<c t="s"><v>0</v></c>'
EXPANDING = {
    "no positions": ({"rows": f"<row>{ONE * 4000}</row>" + f"<row>{ONE}</row>" * 20_000}, "may span"),
    "far row": ({"rows": f'<row>{ONE * 9}</row><row r="999999">{ONE}</row>'}, "may span"),
    "far cell": ({"rows": f"<row>{ONE}<c r = 'xfd99999'><v>1</v></c></row>"}, "may span"),
    "far error": ({"rows": '<row><c r="A999999999" t="e"/></row>'}, "may span"),
    "copied text": ({"rows": f"<row>{LONG}</row>" * 5000}, "characters"),
    "merged text": (
        {
            "rows": f"<row>{LONG}</row>" + f"<row>{ONE * 2}</row>" * 5000,
            "after": '<mergeCells><mergeCell ref="A1:A5000"/></mergeCells>',
        },
        "characters",
    ),
    "merges": (
        {
            "rows": f'<row r="999999">{ONE}</row>',
            "after": "<mergeCells>" + '<mergeCell ref="A1:A999999"/>' * 999 + "</mergeCells>",
        },
        "may span",
    ),
    "announced texts": ({"rows": "", "strings": '<sst uniqueCount="4000000000">'}, "different texts"),
    "depth": ({"rows": "<a>" * 1000}, "nested"),
}


@pytest.mark.parametrize("kind", EXPANDING)
def test_a_small_workbook_that_expands_is_refused(path, kind):
    parts, cause = EXPANDING[kind]
    save_raw(path, **parts)
    with pytest.raises(TableError, match=cause):
        read(path)


def test_cells_need_no_positions(path):
    header = "".join(f'<c t="inlineStr"><is><t>{title}</t></is></c>' for title in ("client", "zip"))
    save_raw(path, f'<row>{header}</row><row>{ONE * 2}<c r="XFD9" s="0"/></row>')
    assert values(read(path)) == [("1", "1")]
