"""A saved reply of the Stack Exchange API: questions or answers, with what they embed."""

import html
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tagfolk.errors import InputError
from tagfolk.sources.account import quoted
from tagfolk.sources.parts import Part, Reading
from tagfolk.sources.records import record_parts


def is_api_reply(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    items = value.get("items")
    if not isinstance(items, list):
        return {"error_id", "error_name"} <= value.keys()
    first = items[0] if items and isinstance(items[0], dict) else {}
    return "quota_max" in value or ("creation_date" in first and "owner" in first)


def api_parts(reply: dict[str, Any], origin: str, reading: Reading) -> Iterator[Part]:
    if not isinstance(reply.get("items"), list):
        cause = quoted(reply.get("error_message"))
        raise InputError(f"{origin}: holds the API's error {cause}; make the request again")
    tables: dict[str, list[dict[str, Any]]] = {"posts": [], "events": [], "names": []}
    try:
        for item in reply["items"]:
            _add(item, tables)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"{origin}: an item is no question, answer or comment; save a reply of /questions "
            "or /answers"
        ) from error
    for table, records in tables.items():
        numbered = list(enumerate(records, 1))
        yield from record_parts([numbered], origin, "item", replace(reading, columns={}), table)


def _add(item: dict[str, Any], tables: dict[str, list[dict[str, Any]]]) -> None:
    owner = item.get("owner") or {}
    user = owner.get("user_id")
    user = None if str(user).startswith("-") else user
    if user and owner.get("display_name"):
        tables["names"].append({"user": user, "name": html.unescape(owner["display_name"])})
    time = item.get("creation_date")
    if "comment_id" in item:
        comment = {"user": user, "kind": "comment", "post": item.get("post_id"), "time": time}
        tables["events"].append(comment)
        return
    is_answer = "answer_id" in item
    post = {
        "id": item.get("answer_id") or item.get("question_id") or item["post_id"],
        "parent": item.get("question_id") if is_answer else None,
        "author": user,
        "created": time,
        # An answer may repeat its question's title and tags.
        "title": None if is_answer else html.unescape(item.get("title") or "") or None,
        "body": item.get("body") or html.unescape(item.get("body_markdown") or "") or None,
        "tags": None if is_answer else item.get("tags"),
    }
    tables["posts"].append(post)
    for answer in item.get("answers") or ():
        _add({"question_id": post["id"], **answer}, tables)
    for comment in item.get("comments") or ():
        _add({"post_id": post["id"], **comment}, tables)
