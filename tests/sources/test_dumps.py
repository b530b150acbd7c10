import gzip
import io
import zipfile

import multivolumefile
import polars as pl
import py7zr
import pytest

from tagfolk import sources

WHEN = 'CreationDate="2020-01-02T03:04:05.678"'
QUESTION = f'<row Id="4" PostTypeId="1" {WHEN} OwnerUserId="7" Title="Why?" Tags="|tea|" />'
ANSWER = f'<row Id="9" PostTypeId="2" ParentId="4" {WHEN} OwnerUserId="8" Body="So." />'


def xml(table, *rows, encoding="utf-8"):
    lines = [f'<?xml version="1.0" encoding="{encoding}"?>', f"<{table}>", *rows, f"</{table}>"]
    return "\n".join(lines)


def question(attributes, number=1):
    return f'<row Id="{number}" PostTypeId="1" {attributes} />'


DUMP = {
    "Badges.xml": xml("badges", '<row UserId="8" Name="Teacher" Date="2020-02-01T00:00:00" />'),
    "Comments.xml": xml("comments", f'<row PostId="9" UserId="7" Text="Thanks" {WHEN} />'),
    "PostHistory.xml": xml("posthistory", '<row Id="1" />'),
    "Posts.xml": xml("posts", QUESTION, ANSWER, '<row Id="10" PostTypeId="5" Body="Wiki" />'),
    "Users.xml": xml(
        "users",
        f'<row Id="-1" DisplayName="Community" {WHEN} />',
        f'<row Id="7" DisplayName="Ann &amp; Bo" Location="Secret" {WHEN} />',
    ),
    "Votes.xml": xml(
        "votes",
        f'<row PostId="9" VoteTypeId="1" {WHEN} />',
        f'<row PostId="9" VoteTypeId="2" {WHEN} />',
        f'<row PostId="4" VoteTypeId="8" UserId="8" BountyAmount="50" {WHEN} />',
        f'<row PostId="4" VoteTypeId="16" {WHEN} />',
    ),
}


def seven_zip(target, files):
    with py7zr.SevenZipFile(target, "w") as archive:
        for name, text in files.items():
            archive.writestr(text, name)
    return target


def assert_is_the_dump(community):
    assert community.posts["id", "parent", "author"].rows() == [("4", None, "7"), ("9", "4", "8")]
    assert set(community.events.drop("time").rows()) == {
        ("7", "post", "4", None, None),
        ("8", "answer", "9", "7", None),
        ("8", "badge", None, None, None),
        ("7", "comment", "9", "8", None),
        ("7", "join", None, None, None),
        ("7", "accept", "9", "8", None),
        (None, "vote_up", "9", "8", None),
        ("8", "bounty", "4", "7", 50.0),
    }
    assert community.names.rows() == [("7", "Ann & Bo")]


def test_a_folder(write, tmp_path):
    for name, text in DUMP.items():
        write(name, text)
    assert_is_the_dump(sources.read(tmp_path))


def test_gzipped_tables(write, tmp_path):
    for name, text in DUMP.items():
        write(f"{name}.gz", gzip.compress(text.encode()))
    assert_is_the_dump(sources.read(tmp_path))


@pytest.mark.parametrize("folder", ["", "site/"])
def test_one_archive(tmp_path, folder, small_chunks):
    files = {folder + name: text for name, text in DUMP.items()}
    assert_is_the_dump(sources.read(seven_zip(tmp_path / "site.7z", files)))


def test_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "site.zip", "w") as archive:
        for name, text in DUMP.items():
            archive.writestr(name, text)
    assert_is_the_dump(sources.read(tmp_path / "site.zip"))


def test_an_archive_for_each_table(tmp_path):
    archives = [seven_zip(tmp_path / f"site-{name[:-4]}.7z", {name: DUMP[name]}) for name in DUMP]
    assert_is_the_dump(sources.read(*reversed(archives)))
    assert_is_the_dump(sources.read(tmp_path))


def test_volumes(tmp_path):
    with multivolumefile.MultiVolume(tmp_path / "s.7z", "wb", volume=200, ext_digits=3) as target:
        seven_zip(target, DUMP)
    assert (tmp_path / "s.7z.003").exists()
    assert_is_the_dump(sources.read(tmp_path / "s.7z.001"))


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("utf-8", "utf-8"), ("utf-8", "utf-8-sig"), ("utf-16", "utf-16"), ("utf-16", "utf-16-le")],
)
def test_every_encoding_gives_the_same_record(write, declared, encoding):
    text = xml("posts", question('Title="咖啡 café"'), encoding=declared).replace("\n", "\r\n")
    assert sources.read(write("Posts.xml", text, encoding)).posts["title"][0] == "咖啡 café"


@pytest.mark.parametrize("forbidden", ["&#x0E;", "&#14;", "\x0e", "&#xFFFE;", "&#xD800;", "&#0;"])
def test_characters_that_xml_forbids_are_removed_and_reported(write, account, forbidden):
    rows = [QUESTION, question(f'Body="press{forbidden}enter"'), ANSWER]
    posts = sources.read(write("Posts.xml", xml("posts", *rows)), account=account).posts
    assert posts["body"].to_list() == [None, "pressenter", "So."]
    entry = account.noted("XML forbids")
    assert entry.count == 1 and entry.example.endswith("Posts.xml, row 2")


def test_references_that_are_legal_stay(write):
    row = question('Body="&#xD83D;&#xDE00;&#xA;&#38;&amp;#x0E;&#x4e2d;"')
    assert sources.read(write("Posts.xml", xml("posts", row))).posts["body"][0] == "😀\n&&#x0E;中"


@pytest.mark.parametrize("tags", ["|c++|.net|", "&lt;c++&gt;&lt;.net&gt;"])
def test_both_tag_syntaxes(write, tags):
    path = write("Posts.xml", xml("posts", question(f'Title="t" Tags="{tags}"')))
    assert sources.read(path).posts["tags"].to_list() == [["c++", ".net"]]


def test_an_untidy_layout_gives_the_same_community(write):
    tidy = sources.read(write("tidy/Posts.xml", xml("posts", QUESTION, ANSWER)).parent)
    write("untidy/Extra.xml", "<extra><row Id='1'/></extra>")
    text = xml("posts", ANSWER, QUESTION).replace("<posts>", "<!-- A <row> licence -->\n<posts>")
    untidy = sources.read(write("untidy/POSTS.XML", text).parent)
    assert untidy.posts.sort("id").equals(tidy.posts)
    assert untidy.events.sort("post").equals(tidy.events)


def test_absent_owners_and_dangling_votes(write, account):
    write("Votes.xml", xml("votes", f'<row PostId="77" VoteTypeId="2" {WHEN} />'))
    path = write("Posts.xml", xml("posts", question('Title="a"'), question('Title="b"', 2)))
    community = sources.read(path.parent, account=account)
    assert community.post_count == 2 and community.members.is_empty()
    assert account.noted("not in the dump").count == 1


def test_planted_and_deleted_posts_and_robots(write, account):
    rows = [
        question('Title="planted" OwnerUserId="-1"', 1000000001),
        '<row Id="1000000010" PostTypeId="2" Body="planted" />',
        question('Title="gone" DeletionDate="2021-01-01T00:00:00"', 2),
        question('Title="by a robot" OwnerUserId="-2"', 3),
    ]
    posts = sources.read(write("Posts.xml", xml("posts", *rows)), account=account).posts
    assert posts["id", "author"].rows() == [("3", None)]
    assert (account.noted("planted").count, account.noted("deleted").count) == (2, 1)


def test_entities_are_refused(write, refusal):
    secret = write("secret.txt", "classified")
    doctype = f'<!DOCTYPE posts [<!ENTITY a "ha"><!ENTITY b SYSTEM "{secret.as_uri()}">]>'
    text = xml("posts", question('Title="&a;"'), "&b;").replace("<posts>", doctype + "<posts>")
    assert "DOCTYPE" in refusal(write("Posts.xml", text))


def test_damage_gets_one_line(write, refusal, tmp_path):
    assert "Posts.xml, line 4" in refusal(write("Posts.xml", DUMP["Posts.xml"][:220]))
    assert "is empty" in refusal(write("Posts.xml", ""))
    assert "needs Posts.xml" in refusal(write("Votes.xml", DUMP["Votes.xml"]))
    assert "no such file" in refusal(tmp_path / "absent.7z")
    assert "no such file" in refusal("~$absent.xlsx")
    whole = seven_zip(io.BytesIO(), DUMP).getvalue()
    assert "cut short" in refusal(write("half.7z", whole[: len(whole) // 2]))
    assert "damaged" in refusal(write("bent.7z", whole[:90] + b"\xff\0\xff" + whole[93:]))
    assert "is empty" in refusal(write("empty.7z", b""))
    assert "not a .7z" in refusal(write("page.7z", "<html>Not found</html>"))


@pytest.mark.parametrize(
    ("name", "posts", "authors"),
    [
        ("beer.stackexchange.com.7z", 3306, 1140),
        ("chess.meta.stackexchange.com.7z", 967, 226),
        ("ai.stackexchange.com", 1608, 526),
    ],
)
def test_real_dumps(shared_data, name, posts, authors):
    community = sources.read(shared_data / "dumps" / name)
    assert community.post_count == posts
    # The published counts may include the site's robot.
    assert authors - community.outline["author"].drop_nulls().n_unique() in (0, 1)
    assert community.outline.filter(pl.col("parent").is_null())["tags"].list.len().min() >= 1
    assert community.events["time"].null_count() == 0


def test_two_copies_of_a_dump_do_not_double_its_votes(tmp_path, refusal):
    copies = [seven_zip(tmp_path / name, DUMP) for name in ("a.7z", "b.7z")]
    assert "give one dump" in refusal(*copies)


def test_rows_without_attributes_or_with_empty_ones(write):
    write("Votes.xml", xml("votes", "<row />"))
    path = write("Posts.xml", xml("posts", question('Title="a" Body="" OwnerUserId=""')))
    assert sources.read(path.parent).posts["title", "body", "author"].rows() == [("a", None, None)]
