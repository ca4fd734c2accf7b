"""The opening sections of Wikipedia articles, found by keyword."""

import re
from functools import cache, partial
from urllib.parse import urlsplit

from pydantic import BaseModel

from engine.asking.services import Connection, Found, KeywordSource
from engine.errors import UsageError
from engine.providers.transport.service import Key, Rejection, RemoteService, at
from engine.records import Passage
from engine.text.words import keywords, words

WIKIPEDIA_URL = "https://en.wikipedia.org/w/api.php"
_TOPIC_WORDS = 8
_OTHER_WORDS = 5
_AMOUNT = re.compile(
    r"\b\d[\d.,/⁄]*\s?(°\s?[cf]?|[kmµ]?g|[mcd]?l|[kcm]?m|oz|lbs?|tsp|tbsp|cups?|grams?|inch(es)?"
    r"|(tea|table)spoons?|degrees?|seconds?|min(ute)?s?|hours?|days?)(?!\w)",
    re.IGNORECASE,
)
# These say what kind of answer is wanted, and nothing of its subject.
_ASKING_WORDS = frozenset(
    words("describe detailed explain give guide instructions list order provide step steps write")
)
_LONGEST_QUERY = 300
_MOST_EXTRACTS = 20
_LONGEST_EXTRACT = 1200
_SHORTEST_WAIT = 5.0
_QUERY = {"action": "query", "format": "json", "formatversion": "2"}
_WIKIMEDIA_HOSTS = ".wikipedia.org"
_PASSING_FAULTS = ("maxlag", "cirrussearch-too-busy", "cirrussearch-backend", "internal_api_error")
_CHECKED: set[str] = set()  # the addresses that this process has checked


class _Page(BaseModel):
    title: str = ""
    index: int = 0
    extract: str | None = None
    fullurl: str = ""


class _Reply(BaseModel):
    batchcomplete: object = None
    query: dict[str, object] | None = None
    pages: list[_Page] | None = at("query.pages")


class Wikipedia(RemoteService, KeywordSource):
    concurrency = 3

    def __init__(self, connection: Connection) -> None:
        url = connection.env.get("SEAV_WIKIPEDIA_URL") or WIKIPEDIA_URL
        super().__init__("wikipedia", url, Key("", required=False), connection, timeout=30)
        contact = self._contact = connection.env.get("SEAV_CONTACT", "").strip()
        if not (contact.isascii() and contact.isprintable()):
            raise UsageError("SEAV_CONTACT must be an email address or a URL, in ASCII.")
        if (urlsplit(self.url).hostname or "").endswith(_WIKIMEDIA_HOSTS):  # a mirror has its own
            self.published_rate = (200 if contact else 10) / 60

    def keywords(self, query: str, request: str) -> str:
        """First the query's words that are in the request, since they name the subject.

        Amounts are left out: as keywords they match any page.
        """
        subject = set(words(request)) - _ASKING_WORDS
        topic = [word for word in keywords(query) if word in subject]
        others = [
            word
            for word in keywords(_AMOUNT.sub(" ", query))
            if not (word in subject or word in _ASKING_WORDS or word[0].isdigit())
        ]
        return " ".join(topic[:_TOPIC_WORDS] + others[:_OTHER_WORDS])

    async def check(self) -> None:
        # A check counts toward the published limit too, so a process makes only one.
        if not (self.published_rate and self.url in _CHECKED):
            _CHECKED.add(self.url)
            await self._check_with(partial(self._get, meta="siteinfo"))

    async def search(self, query: str, limit: int) -> Found:
        if not (terms := _search_terms(query)):
            return Found(passages=(), queries=0)
        request = partial(
            self._get,
            generator="search",
            gsrsearch=terms,
            gsrlimit=str(min(limit, _MOST_EXTRACTS)),
            prop="extracts|info",
            inprop="url",
            exintro="1",  # without it, only one page gets an extract
            explaintext="1",
            exchars=str(_LONGEST_EXTRACT),
        )
        reply = self._parse(_Reply, await self._exchange(request))
        if reply.query is None and reply.batchcomplete is None:
            raise self._garbled()
        passages = [
            Passage(*map(self._clean, (page.extract, page.title, page.fullurl)))
            for page in sorted(reply.pages or (), key=lambda page: page.index)
            if page.extract and page.extract.strip()
        ]
        return Found(passages=tuple(passages[:limit]))

    async def _get(self, **parameters: str) -> object:
        headers = {"User-Agent": _user_agent(self._contact)}
        response = await self._client.get(self.url, params=_QUERY | parameters, headers=headers)
        return response.json()

    def _sort(self, rejection: Rejection) -> Exception:
        if rejection.status == 429 or rejection.code == "ratelimited":
            if rejection.retry_after is None:
                rejection.retry_after = _SHORTEST_WAIT
            return rejection.try_again(rate_limited=True)
        if rejection.code.startswith(_PASSING_FAULTS):
            return rejection.try_again()
        if rejection.status == 403:
            return rejection.stop("Set SEAV_CONTACT to your email address or a URL.")
        return super()._sort(rejection)


def _search_terms(query: str) -> str:
    """Keywords joined by OR, because a page must otherwise hold every word of the query."""
    terms = keywords(query)
    while len(terms) > 1 and len(" OR ".join(terms)) > _LONGEST_QUERY:
        terms.pop()
    return " OR ".join(terms)[:_LONGEST_QUERY]


@cache
def _user_agent(contact: str) -> str:
    from importlib.metadata import version

    return f"seav/{version('seav')} ({contact or 'no contact given'})"
