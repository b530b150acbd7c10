import bz2
import gc
import gzip
import io
import json
import logging
import zipfile
from datetime import UTC, datetime
from unittest.mock import patch

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from tagfolk import InputError, UsageError, sources

CSV = 'id,title,tags\n007,"Café, 咖啡",null nan 1.10\n8,Tea,tea\n'
ROWS = [("007", "Café, 咖啡", ["null", "nan", "1.10"]), ("8", "Tea", ["tea"])]


def rows_of(*given, **options):
    return sources.read(*given, **options).posts["id", "title", "tags"].rows()


def column(write, name, *cells, **options):
    table = pl.DataFrame({"title": "t", name: list(cells)})
    return sources.read(write("t.csv", table.write_csv()), **options).posts[name].to_list()


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.rstrip(),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("id,title,tags", " ID ,Subject,Tag Names"),
        "Export of posts\nDate:,today\n\n" + CSV,
        "sep=;\nid;title;tags\n007;Café, 咖啡;null nan 1.10\n8;Tea;tea\n",
        "id\ttitle\ttags\n007\tCafé, 咖啡\tnull nan 1.10\n8\tTea\ttea\n",
        'id, title, tags\n007, "Café, 咖啡", null nan 1.10\n8, Tea, tea\n',
        ',id,title,tags\n0,007,"Café, 咖啡",null nan 1.10\n1,8,Tea,tea\n',
        CSV.replace("8,", "\n,,\n-,-,-\nid,title,tags\n8,") + "Total,,\n",
        CSV.replace("tea\n", "tea,,\n"),
        f"```csv\n{CSV}```\n",
    ],
)
def test_csv_as_people_save_it(write, text):
    assert rows_of(write("export.csv", text)) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings(write, encoding):
    assert rows_of(write("export.csv", CSV, encoding)) == ROWS


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("中文", "gbk"),
        ("机器学习入门", "gbk"),
        ("用Python写爬虫", "gbk"),
        ("Café", "cp1252"),
        ("It’s naïve – “déjà vu”", "cp1252"),
        ("Müller's Größe", "cp1252"),
        ("don’t", "cp1252"),
        ("It’s fine", "cp1252"),
        ("Köln", "cp1252"),
        ("30°C", "cp1252"),
        ("naïve résumé", "cp1252"),
        ("Python的list", "gbk"),
        pytest.param("如何在家裡煮咖啡" * 20, "big5", id="big5"),
        pytest.param("コーヒーの入れ方" * 20, "cp932", id="cp932"),
        pytest.param("Some English. " * 900 + "机器学习入门", "gbk", id="little-gbk"),
        pytest.param("It’s a naïve résumé." * 50, "cp1252", id="cp1252"),
    ],
)
def test_files_in_legacy_encodings(write, account, title, encoding):
    path = write("export.csv", f"id,title\n1,{title}\n", encoding)
    assert sources.read(path, account=account).posts["title"][0] == title
    assert account.noted("not Unicode").count == 1


def test_an_encoding_can_be_named(write):
    path = write("export.csv", "title\n繁體中文\n", "big5")
    assert sources.read(path, encoding="big5").posts["title"][0] == "繁體中文"
    with pytest.raises(UsageError, match="unknown"):
        sources.read(path, encoding="klingon")


def test_a_bad_byte_is_placed(write, refusal):
    data = ("title\n" + "Café crème à Zürich\n" * 500).encode()
    assert f"near byte {len(data):,}: not valid utf-8" in refusal(write("a.csv", data + b"\xc3 a"))


def test_ascii_is_utf8_until_it_shows_otherwise(write, monkeypatch):
    monkeypatch.setattr("tagfolk.sources.files.SAMPLE_BYTES", 20)
    path = write("a.csv", "title\n" + "tea\n" * 20 + "咖啡\n")
    assert sources.read(path).posts["title"][-1] == "咖啡"


def test_compressed_files_and_standard_input(write, monkeypatch):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("Train.csv", CSV)
        archive.writestr("__MACOSX/._Train.csv", "junk")
    forms = {"a.csv": CSV.encode(), "a.zip": packed.getvalue()}
    forms |= {"a.csv.gz": gzip.compress(CSV.encode()), "a.csv.bz2": bz2.compress(CSV.encode())}
    table = pl.DataFrame(ROWS, ["id", "title", "tags"], orient="row")
    table.write_parquet(parquet := io.BytesIO())
    forms |= {"a.parquet.gz": gzip.compress(parquet.getvalue()), "a": table.write_ndjson().encode()}
    for name, data in forms.items():
        assert rows_of(write(name, data)) == ROWS
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert rows_of("-") == ROWS


@pytest.mark.parametrize(
    "cell",
    [
        "<c++><.net>",
        "|c++|.net|",
        "c++|.net",
        "c++, .net",
        "c++;.net",
        "c++，.net",
        "c++  .net c++",
        "['c++', '.net']",
        "['c++'\n '.net']",
        '["c++", ".n\\u0065t"]',
        "[c++, .net]",
        '{c++,".net"}',
        "[c++] [.net]",
        'c("c++", ".net")',
        "[{'id': 1, 'name': 'c++'}, {'id': 2, 'name': '.net'}]",
        "c++ .net,",
    ],
)
def test_tag_spellings(write, cell):
    assert column(write, "tags", cell, "[]", None) == [["c++", ".net"], [], []]


def test_spaces_separate_tags_only_where_nothing_else_does(write):
    assert column(write, "tags", "green tea", "a,b") == [["green tea"], ["a", "b"]]
    assert column(write, "keyphrases", "green tea", "milk") == [["green tea"], ["milk"]]


@pytest.mark.parametrize(
    "cell",
    [
        "2020-03-14T15:09:00Z",
        "2020-03-14 15:09",
        "2020-03-14T23:09:00.000+08:00",
        "2020-03-14 16:09:00+01",
        "2020-03-14 15:09:00 UTC",
        "2020/3/14 15:09",
        "20200314 15:09:00",
        "20200314150900",
        "2020年3月14日 15:09",
        "14/03/2020 15:09",
        "14.03.2020 15:09",
        "20年3月14日 15:09",
        "3/14/2020 3:09 PM",
        "March 14th, 2020 at 3:09pm",
        "Sat, 14 Mar 2020 15:09:00 +0000",
        "Sat Mar 14 15:09:00 +0000 2020",
        "14-Mar-20 15:09",
        "Sat Mar 14 2020 23:09:00 GMT+0800 (China Standard Time)",
        "2020-03-14 23:09:00 +0800 CST",
        "2020-03-14T16:09:00+01:00[Europe/Paris]",
        "2020/03/14 11:09:00 PM GMT+8",
        "2020/3/14 下午3:09:00",
        "Mar 14, 2020, 3:09 p.m.",
        "1584198540",
        "1584198540000",
        "43904.63125",
    ],
)
def test_date_spellings(write, cell):
    moment = datetime(2020, 3, 14, 15, 9, tzinfo=UTC)
    assert column(write, "created", cell, "NULL", "2020-03-14 15:09:00") == [moment, None, moment]


def test_an_ambiguous_date_is_never_guessed(write, refusal):
    path = write("t.csv", "title,date\na,2020-01-01\nb,03/04/2020\n")
    message = refusal(path)
    assert "t.csv, row 3: '03/04/2020'" in message and "--day-first" in message
    assert sources.read(path, day_first=True).posts["created"][1].month == 4
    assert sources.read(path, day_first=False).posts["created"][1].month == 3


@pytest.mark.parametrize(
    ("cells", "day_first", "first"),
    [
        (["21/03/14", "21/03/31"], False, "2021-03-14"),
        (["21/03/14", "98/12/01"], None, "2021-03-14"),
        (["21/03/14", "21/3/5"], None, "2021-03-14"),
        (["21/03/14"], True, "2014-03-21"),
        (["21.03.14", "1.4.14"], None, "2014-03-21"),
        (["21-03-14", "21-03-99"], None, "2014-03-21"),
        (["03/21/14"], None, "2014-03-21"),
        (["03/04/14"], False, "2014-03-04"),
    ],
)
def test_two_digit_years(write, cells, day_first, first):
    assert f"{column(write, 'created', *cells, day_first=day_first)[0]:%F}" == first


def test_a_year_far_ahead_settles_the_order(write, refusal):
    with patch("tagfolk.sources.dates.datetime") as clock:
        clock.now.return_value = datetime(2025, 1, 1)
        assert column(write, "created", "21/03/14", "21/03/30")[0].year == 2021
        assert column(write, "created", "21/03/14", "30/03/14")[0].year == 2014
        typo = write("t.csv", "title,date\na,21/03/14\nb,31/02/14\n")
        assert "row 3: '31/02/14' in column 'date' is not a date" in refusal(typo)
    message = refusal(write("t.csv", "title,date\na,21/03/14\nb,22/04/15\n"))
    assert "row 2: '21/03/14' in column 'date' could be day first or year first" in message


def test_a_much_later_row_settles_the_dates(write, small_chunks):
    dates = column(write, "created", *["03/04/2020"] * 40, "13/04/2020", "05/04/2020")
    assert [(date.day, date.month) for date in dates] == [(3, 4)] * 40 + [(13, 4), (5, 4)]


@pytest.mark.parametrize("cell", ["yesterday", "2020-02-30", "12", "04/13/2020"])
def test_a_bad_date_is_named(write, refusal, cell):
    path = write("t.csv", f"title,date\na,13/04/2020\nb,{cell}\n")
    assert f"row 3: '{cell}' in column 'date' is not a date" in refusal(path)


@pytest.mark.parametrize(
    ("cell", "number"),
    [("1,234.5", 1234.5), ("1.234,5", 1234.5), ("0,25", 0.25), ("$12", 12), ("(3.75)", -3.75)],
)
def test_number_spellings(write, cell, number):
    events = sources.read(write("log.csv", f'user,action,amount\n1,Vote Up,"{cell}"\n')).events
    assert events["kind", "value"].rows() == [("vote_up", number)]


def test_numbers_that_are_unsure_or_out_of_range(write, refusal):
    assert "decimal comma" in refusal(write("a.csv", 'user,kind,value\n1,buy,"1,234"\n'))
    assert "from 0 to 1" in refusal(write("b.csv", "user,growth\n1,7\n"))


def test_repeated_ids(write, refusal, account, small_chunks):
    text = "id,title\n" + "".join(f"{number},post {number}\n" for number in range(50))
    assert len(rows_of(write("a.csv", text + "3,post 3\n3,post 3\n"), account=account)) == 50
    assert account.noted("repeat an earlier").count == 2
    message = refusal(write("a.csv", text), write("b.csv", "id,title\n99,new\n3,changed\n"))
    assert "b.csv, row 3: id '3' is also in" in message and "a.csv, row 5 with different" in message


def test_a_missing_column_and_its_remedy(write, refusal):
    path = write("a.csv", "id,Frage,tags\n1,Warum?,x\n")
    message = refusal(path)
    assert "a.csv, header" in message and "'Frage'" in message and "--column body=NAME" in message
    assert rows_of(path, columns={"title": "frage"}) == [("1", "Warum?", ["x"])]
    assert "no column 'Wer'" in refusal(path, columns={"title": "Frage", "author": "Wer"})
    with pytest.raises(UsageError, match="no role"):
        sources.read(path, columns={"colour": "Frage"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("id,title\n", "holds no posts"),
        ("id,title\n1,a\n2,b,c\n", "row 3: has 3 cells"),
        ('id,title\n1,"a\n2,b\n', "row 2: a quoted cell"),
        ('id,title\n1,"a\n2,"b"\n3,c\n', "row 2: a quoted cell"),
        ("id,title,body\n1,a,b\n2,cut sh", "row 3: the file ends in the middle"),
        ("id,title\n1.23E+17,a\n", "row 2: '1.23E+17' in column 'id' is an id that a spreadsheet"),
        ("title,Title\na,b\n", "2 columns are called"),
    ],
)
def test_broken_csv(write, refusal, text, words):
    assert words in refusal(write("a.csv", text))


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ('id,title\n1,a 5" nail\n', 'a 5" nail'),
        ('id,title\n1,"say \\"hi\\""\n', 'say "hi"'),
        ('id,title\n1,"C:\\"\n', "C:\\"),
        ('id\ttitle\n1\t"Hi" she said\n', '"Hi" she said'),
        ("title\nWell, why not?\n", "Well, why not?"),
    ],
)
def test_quotes_and_commas_that_are_text(write, text, title):
    assert sources.read(write("a.csv", text)).posts["title"].to_list() == [title]


def test_repairs_are_logged_unless_an_account_takes_them(write, caplog, account):
    path = write("a.csv", "id,parent,title,tags\n1,NULL,a\n,1.0,b,x\n")
    with caplog.at_level(logging.WARNING, "tagfolk"):
        posts = sources.read(path, account=account).posts
        assert not caplog.messages
        sources.read(path)
    assert posts["id", "parent"].rows() == [("1", None), ("table1-2", "1")]
    assert caplog.messages == [str(entry) for entry in account.entries[1:]]
    assert len(caplog.messages) == 4


@pytest.mark.parametrize("orient", ["records", "columns", "split", "index", "table"])
def test_json_as_pandas_writes_it(write, orient):
    frame = pd.DataFrame(ROWS, columns=["id", "title", "tags"])
    assert rows_of(write("a.json", frame.to_json(orient=orient))) == ROWS


def test_json_numbers_and_objects(write):
    post = '{"id": 7, "title": {"rendered": "a \\ud83d"}, "tags": [1.10, {"id": 3, "name": "b"}]}'
    for text in (post, f"[{post}]", f'{{"title": "A feed", "items": [{post}]}}'):
        assert rows_of(write("a.json", text)) == [("7", "a \ufffd", ["1.10", "b"])]


def test_a_key_that_first_appears_late(write, small_chunks):
    records = [{"title": f"post {number}"} for number in range(20)] + [{"body": "b", "tags": "x"}]
    posts = sources.read(write("a.jsonl", "\n".join(map(json.dumps, records)))).posts
    assert posts["id", "body", "tags"].row(-1) == ("21", "b", ["x"])


def test_broken_json_is_placed(write, refusal):
    path = write("a.jsonl", '{"title": "a"}\n\n{"title": "b"}\n{"title": \n')
    assert "a.jsonl, line 4, column" in refusal(path)
    assert "item 2: is not a row" in refusal(write("a.json", '[{"title": "a"}, null]'))


def test_a_refusal_leaves_the_garbage_collector_running(write):
    path = write("a.jsonl", '{"id": 1, "title": "a"}\n{"id": 1, "title": "b"}\n')
    with pytest.raises(InputError) as caught:
        sources.read(path)
    assert gc.isenabled() and "different content" in str(caught.value)


def test_a_workbook_with_a_title_and_several_sheets(tmp_path, account):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Made on Monday")
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "Our posts")
        sheet.write_row("B4", ["Id", "Title", "Date"])
        sheet.write_row("B5", [12345678901, "Tea", datetime(2020, 4, 3, 12, 30)])
        sheet.write_row("B6", ["007", 1.5])
        sheet = book.add_worksheet("Labels")
        sheet.write_column("A1", ["user", "ann", "ann"])
        sheet.write_column("B1", ["interest", "tea", "milk"])
    community = sources.read(tmp_path / "a.xlsx", account=account)
    assert community.posts["id", "title", "created"].rows() == [
        ("12345678901", "Tea", datetime(2020, 4, 3, 12, 30, tzinfo=UTC)),
        ("007", "1.5", None),
    ]
    assert community.labels.rows() == [("ann", ["tea", "milk"], None)]
    assert "Notes" in account.noted("sheets").example
    assert "row 2" in account.noted("above the header").example


def test_tables_merge_into_one_community(write, tmp_path):
    paths = [
        write("posts.csv", "id,author,created,title\n1,ann,2020-01-01,a\n2,bo,2021-01-01,b\n"),
        write("events.jsonl", '{"user": "bo", "kind": "comment", "post": 1, "time": "2020-02-02"}'),
        write("labels.tsv", "user\tinterests\tgrowth\ncy\ttea\t\ncy\t\t50%\n"),
        write("names.csv", "user,name\nann,Ann A.\n"),
    ]
    for community in (sources.read(*paths), sources.read(tmp_path)):
        assert community.events["user", "kind", "other"].row(-1) == ("bo", "comment", "ann")
        assert community.events.height == 3
        assert community.labels.rows() == [("cy", ["tea"], 0.5)]
        assert community.names.rows() == [("ann", "Ann A.")]
    assert sources.read(tmp_path, as_of="2020-06-01").posts["id"].to_list() == ["1"]
    assert sources.read(tmp_path, exclude_users=["ann"]).members.to_list() == ["bo", "cy"]


def test_a_profile_folder_is_read_as_its_community(write, tmp_path):
    write("summary.json", "{}")
    write("posts.csv", "id,suggested_tags\n1,a\n")
    write("community/posts.csv", CSV)
    assert rows_of(tmp_path) == ROWS


def test_real_samples(shared_data):
    kaggle = sources.read(shared_data / "formats/facebook_recruiting_train_head.csv").posts
    assert kaggle.height == 93 and kaggle["tags"][0][:2].to_list() == ["php", "image-processing"]
    explorer = sources.read(shared_data / "formats/data_explorer_QueryResults.csv").posts
    assert explorer.height == 200
    assert explorer["id", "author", "tags"].row(0) == ("371", "49", ["email", "email-spam"])
    api = sources.read(shared_data / "formats/stackexchange_api_questions.json").posts
    assert api.height == 30 and not api["title"].str.contains("&(quot|#39);").any()
    assert api["created"][0] == datetime.fromtimestamp(1676765877, UTC)


def test_words_for_no_value_make_no_member(write):
    assert column(write, "author", "7", "NA", "nan", "NULL") == ["7", None, None, None]
    assert column(write, "author", "ann", "nan", "NULL") == ["ann", "nan", None]


def test_a_run_of_digits_is_not_taken_for_any_date(write, refusal):
    for cell in ("202003141509", "202011"):
        assert "is not a date" in refusal(write("t.csv", f"title,date\na,{cell}\n"))


def test_discourse_tables_lose_what_is_not_public(write):
    rows = ["1,a,1,f,", "2,b,4,f,", "3,c,1,t,", "4,d,1,f,2020-01-01"]
    path = write("t.csv", "\n".join(["id,cooked,post_type,hidden,deleted_at", *rows]))
    assert sources.read(path).posts["id"].to_list() == ["1"]


def test_damaged_parquet(write, refusal):
    table = pa.table({"title": ["a"]}).replace_schema_metadata({b"\xff": b"\xfe"})
    pyarrow.parquet.write_table(table, data := io.BytesIO())
    assert sources.read(write("a.parquet", data.getvalue())).post_count == 1
    assert "cut short" in refusal(write("a.parquet", data.getvalue()[:-20]))


def test_a_zipped_table_in_a_community_folder(write, tmp_path):
    write("posts.csv", CSV)
    with zipfile.ZipFile(tmp_path / "events.csv.zip", "w") as archive:
        archive.writestr("events.csv", "user,kind\nann,buy\n")
    assert "buy" in sources.read(tmp_path).events["kind"]


def test_a_typed_time_that_no_calendar_holds(tmp_path, refusal):
    created = pl.Series([0, -(10**18)]).cast(pl.Datetime("us"))
    pl.DataFrame({"title": "a", "created": created}).write_parquet(tmp_path / "a.parquet")
    assert "row 2: the time in column 'created'" in refusal(tmp_path / "a.parquet")


def test_a_tsv_whose_quotes_do_not_pair_up_is_reported(write, account):
    sources.read(write("a.tsv", 'id\ttitle\n1\t"a\n2\t"b"\n'), account=account)
    assert account.noted("unpaired quotes").count == 1
