"""A small client for Discourse's API. Its key goes to the forum and nowhere else."""

import logging
import os
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import sleep, time
from typing import Any

import httpx

from tagfolk.errors import InputError
from tagfolk.sources.account import first_line
from tagfolk.sources.addresses import shown
from tagfolk.sources.discourse.topics import Json, restricted_categories, well_formed

KEY_VARIABLE, USERNAME_VARIABLE = "DISCOURSE_API_KEY", "DISCOURSE_API_USERNAME"

_ATTEMPTS = 6
_LONGEST_WAIT_SECONDS = 600
_RETRIED = (429, 502, 503, 504)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_REMEDIES = {
    401: f"check {KEY_VARIABLE} and {USERNAME_VARIABLE}",
    403: f"check {KEY_VARIABLE} and {USERNAME_VARIABLE}",
    404: "check that this is the address of a Discourse forum",
}


class DiscourseError(InputError):
    """A request failed. `status` is the HTTP status, if there was a reply."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class DiscourseClient:
    """Waits out rate limits, and refuses to follow a link or a redirect to another site."""

    def __init__(self, url: str) -> None:
        self.name = shown(url).rstrip("/")
        try:
            self._home = httpx.URL(url.rstrip("/") + "/")
        except httpx.InvalidURL as error:
            raise DiscourseError(f"{self.name}: is not an address; give https://HOST") from error
        key = os.environ.get(KEY_VARIABLE, "").strip()
        username = os.environ.get(USERNAME_VARIABLE, "system").strip()
        if not (key.isascii() and (key + username).isprintable()):
            raise DiscourseError(f"{KEY_VARIABLE}: has characters that no key has; set it again")
        if key and self._home.scheme != "https" and self._home.host not in _LOOPBACK:
            raise DiscourseError(f"{self.name}: the key would travel unencrypted; use https://")
        self.has_key = bool(key)
        headers = {"Accept": "application/json", "User-Agent": "tagfolk"}
        headers |= {"Api-Key": key, "Api-Username": username} if key else {}
        self._http = httpx.Client(
            headers={name.encode(): value.encode() for name, value in headers.items()},
            timeout=30,
            trust_env=self._home.host not in _LOOPBACK,
        )

    def __enter__(self) -> "DiscourseClient":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, params: dict[str, Any] | None = None) -> Json:
        return self._request("GET", self._address(path).copy_merge_params(params or {}))

    def put(self, path: str, body: Json) -> Json:
        return self._request("PUT", self._address(path), body)

    def is_restricted(self, category_id: object) -> bool:
        """Whether a category is closed to the public. One that cannot be seen is."""
        try:
            category = self.get(f"/c/{category_id}/show.json").get("category")
        except DiscourseError as error:
            if error.status in (403, 404):
                return True
            raise
        with well_formed(self.name):
            return restricted_categories({"categories": [category]}).get(str(category_id), True)

    def _address(self, path: str) -> httpx.URL:
        # The links of a forum in a subfolder already begin with that folder.
        is_link = self._home.path != "/" and path.startswith(self._home.path)
        return self._own(self._home, path if is_link else path.removeprefix("/"))

    def _own(self, base: httpx.URL, link: str) -> httpx.URL:
        with suppress(httpx.InvalidURL, ValueError):
            url = base.join(link)
            if (url.scheme, url.netloc) == (self._home.scheme, self._home.netloc):
                return url
        raise DiscourseError(
            f"{self.name}: points to {shown(link)[:200]!r}, which is another site; if the forum "
            "has moved, give its new address"
        )

    def _request(self, method: str, url: httpx.URL, body: Json | None = None) -> Json:
        place = f"{self.name}, {url.path}"
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                reply = self._http.request(method, url, json=body)
            except httpx.HTTPError as error:
                if attempt > 1 or isinstance(error, httpx.ConnectError):
                    cause = first_line(error)
                    message = f"{place}: no reply ({cause}); check the address, then try again"
                    raise DiscourseError(message) from None
                continue
            if reply.has_redirect_location:
                url = self._own(url, reply.headers["Location"])
            elif reply.status_code in _RETRIED and attempt < _ATTEMPTS:
                self._wait(reply, attempt, place)
            else:
                break
        return _json_of(reply, place)

    def _wait(self, reply: httpx.Response, attempt: int, place: str) -> None:
        seconds = _asked_wait(reply)
        seconds = 2 ** (attempt - 1) if seconds is None else max(0, seconds)
        if seconds > _LONGEST_WAIT_SECONDS:
            message = f"{place}: the forum asks for a wait of {seconds:,.0f} s; try again then"
            raise DiscourseError(message, reply.status_code)
        logging.getLogger("tagfolk").info("%s is busy: waiting %.0f s", self.name, seconds)
        sleep(seconds)


def _asked_wait(reply: httpx.Response) -> float | None:
    asked = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(asked)
    with suppress(ValueError):
        return parsedate_to_datetime(asked).timestamp() - time()
    with suppress(ValueError, LookupError, TypeError):
        return float(reply.json()["extras"]["wait_seconds"])
    return None


def _json_of(reply: httpx.Response, place: str) -> Json:
    status = reply.status_code
    if not reply.is_success:
        remedy = _REMEDIES.get(status, "try again later")
        raise DiscourseError(f"{place}: the forum answered with status {status}; {remedy}", status)
    with suppress(ValueError, RecursionError):
        if isinstance(value := reply.json(), dict):
            return value
    raise DiscourseError(f"{place}: the reply is not JSON; {_REMEDIES[404]}", status)
