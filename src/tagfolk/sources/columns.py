"""Which table a header describes, and which column plays which role."""

import re
from collections.abc import Mapping, Sequence

from tagfolk.errors import InputError, UsageError
from tagfolk.sources.account import quoted
from tagfolk.sources.parts import Reading

_MEMBER = "userid memberid userlink username member uid customerid customer 用户 用户id 用户名"
_TIME = "createdat creationdate createddate createdon createdutc createtime timestamp datetime date"

# Names are compared in lower case, without spaces and signs. An earlier name wins.
_NAMES = {
    "posts": {
        "id": "id postid postlink questionid documentid docid articleid blogid contentid "
        "topicid 编号",
        "parent": "parent parentid parentpostid replyto inreplyto",
        "author": f"author authorid owneruserid ownerid owner user {_MEMBER} authorname "
        "postauthor createdby 作者",
        "created": f"created {_TIME} time published publishedat posted postedat postdate "
        "时间 日期 发布时间 创建时间",
        "title": "title subject headline questiontitle posttitle topictitle 标题",
        "body": "body text content cooked raw bodymarkdown html postcontent postbody questionbody "
        "selftext message abstract description question document 正文 内容 摘要",
        "tags": "tags tag tagnames taglist subjecturis subjects labels label 标签",
        "keyphrases": "keyphrases keywords keyphrase keyword 关键词 关键字",
    },
    "events": {
        "user": f"user {_MEMBER} actor actorid sender follower source from",
        "kind": "kind eventtype event action type activity behavior behaviour 类型 行为",
        "post": "post postid postlink itemid item blogid topicid",
        "other": "other otherid otheruser otheruserid targetuser targetuserid target recipient "
        "followee to",
        "time": f"time created {_TIME} eventtime 时间 日期",
        "value": "value amount 金额",
    },
    "labels": {
        "user": f"user {_MEMBER} author id",
        "labels": "labels interests label interest 兴趣",
        "growth": "growth growthvalue 成长值",
    },
    "names": {"user": f"user {_MEMBER} id", "name": "name displayname 昵称"},
}
_ALIASES = {
    table: {role: names.split() for role, names in roles.items()} for table, roles in _NAMES.items()
}
_KNOWN = {name for roles in _ALIASES.values() for names in roles.values() for name in names}

SEPARATORS = ",\t;|"
# How far down a header is looked for.
TITLE_ROWS = 50
TABLES = tuple(_NAMES)
ROLES = tuple(dict.fromkeys(role for roles in _NAMES.values() for role in roles))


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def check_roles(chosen: Mapping[str, str]) -> None:
    for role in chosen:
        if role not in ROLES:
            raise UsageError(f"--column: {role!r} is no role; choose from {', '.join(ROLES)}")


def cells_of(line: str) -> list[str]:
    """A line's cells, roughly: enough to see whether they are the names of columns."""
    return re.findall(f' *"[^"]*"|[^{SEPARATORS}]+', line)


def names_columns(lines: Sequence[str], chosen: Mapping[str, str]) -> bool:
    """Whether one of these lines is surely a header, and not prose."""
    known = _KNOWN | {plain(name) for name in chosen.values()}
    return any(len({plain(cell) for cell in cells_of(line)} & known) > 1 for line in lines)


def header_row(rows: Sequence[Sequence[str]], origin: str, reading: Reading) -> int:
    """Which of a file's first rows is its header: the first sure one, or else the likeliest."""
    wanted = {plain(name) for name in reading.columns.values()}
    names = [{plain(cell.strip()) for cell in row if cell.strip()} for row in rows]
    scores = [(len(row & _KNOWN) + 2 * len(row & wanted), bool(row)) for row in names]

    def is_sure(number: int) -> bool:
        row = sorted(names[number])
        found = {table: columns_for(table, row, reading.columns) for table in TABLES}
        is_known = scores[number][0] >= min(2, len(row))
        return is_known and any(_fits(table, found, row, "") for table in TABLES)

    header = next(filter(is_sure, range(len(rows))), scores.index(max(scores)))
    for number, row in enumerate(names[:header], 1):
        if row:
            reading.account.note("skipped", "lines above the header", f"{origin}, row {number}")
    return header


def recognise(
    header: Sequence[str], chosen: Mapping[str, str], origin: str, stem: str = ""
) -> tuple[str, dict[str, str]]:
    """The table, and the column for each role that is present. `stem` is the file's name."""
    found = {table: columns_for(table, header, chosen) for table in TABLES}
    fitting = [table for table in TABLES if _fits(table, found, header, stem)]
    if not fitting or (stem in TABLES and stem not in fitting and stem != "names"):
        raise _missing_column(stem if stem in TABLES else _likeliest(found), header, origin)
    table = stem if stem in fitting else fitting[0]
    for role, column in found[table].items():
        twins = [name for name in header if plain(name) == plain(column)]
        if len(twins) > 1 and not (role in chosen and twins.count(column) == 1):
            raise InputError(
                f"{origin}, header: {len(twins)} columns are called {quoted(column)}; "
                "rename all but one"
            )
    return table, found[table]


def columns_for(table: str, header: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    free = {plain(name): name for name in header}
    columns = {}
    for role, name in chosen.items():
        if role in _ALIASES[table] and plain(name) in free:
            alike = free.pop(plain(name))
            columns[role] = name if name in header else alike
    for role, aliases in _ALIASES[table].items():
        alias = next((alias for alias in aliases if alias in free), None)
        if alias and role not in columns:
            columns[role] = free.pop(alias)
    return columns


def _fits(table: str, found: dict[str, dict[str, str]], header: Sequence[str], stem: str) -> bool:
    roles, posts = found[table].keys(), found["posts"]
    if table == "posts":
        # A log may carry the text of its comments and messages.
        is_log = {"user", "kind"} <= found["events"].keys() and not {"title", "tags"} & roles
        is_log = is_log and plain(found["events"]["kind"]) != "type" and stem != "posts"
        all_known = len(roles) == len(header) and (stem == "posts" or "author" in header)
        return (bool({"title", "body"} & roles) and not is_log) or (all_known and "id" in roles)
    if table == "events":
        is_post = stem != "events" and "kind" not in roles and {"tags", "parent"} & posts.keys()
        return "user" in roles and bool({"kind", "time", "other"} & roles) and not is_post
    if table == "labels":
        # A bare `id` beside `label` is as likely a post whose text has an unusual name.
        is_sure = len(roles) == len(header) or plain(found[table].get("user", "id")) != "id"
        return "user" in roles and len(roles) > 1 and (is_sure or stem == "labels")
    return len(roles) == 2 and stem in ("names", "users", "members")


def _likeliest(found: dict[str, dict[str, str]]) -> str:
    return max(TABLES[:3], key=lambda table: len(found[table]))


def _missing_column(table: str, header: Sequence[str], origin: str) -> InputError:
    needs, remedy = {
        "events": ("a user column, and kind or time", "user=NAME, kind=NAME or time=NAME"),
        "labels": ("a user column, and labels or growth", "user=NAME, labels=NAME or growth=NAME"),
    }.get(table, ("a title or body column", "body=NAME"))
    names = ", ".join(quoted(name) for name in header[:12]) + (", …" if len(header) > 12 else "")
    return InputError(
        f"{origin}, header: {table} need {needs}, but the columns are {names or 'none'}; "
        f"add a header row, or name the column with --column {remedy}"
    )
