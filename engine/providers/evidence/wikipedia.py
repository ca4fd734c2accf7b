"""The opening sections of Wikipedia articles, found by keyword."""

import re
from functools import cache, partial

from pydantic import BaseModel

from engine.asking.services import Connection, Found, Identity, KeywordSource
from engine.errors import ServiceUnusable, TryAgain, UsageError
from engine.providers.transport.service import Endpoint, Rejection, host_of
from engine.records import Passage
from engine.running.pacing import Limits, SharedLimit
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
# Wikimedia counts a client's requests, and one process may hold many runs, as in an Inspect eval.
_WIKIMEDIA = SharedLimit()
_CHECKED: set[str] = set()


class _Page(BaseModel):
    title: str = ""
    index: int = 0
    extract: str | None = None
    fullurl: str = ""


class _Pages(BaseModel):
    pages: list[_Page] = []


class _Reply(BaseModel):
    batchcomplete: object = None
    query: _Pages | None = None


class Wikipedia(KeywordSource):
    concurrency = 3

    def __init__(self, connection: Connection) -> None:
        url = connection.env.get("SEAV_WIKIPEDIA_URL") or WIKIPEDIA_URL
        contact = connection.env.get("SEAV_CONTACT", "").strip()
        if not (contact.isascii() and contact.isprintable()):
            raise UsageError("SEAV_CONTACT must be an email address or a URL, in ASCII.")
        self._contact = contact
        self._endpoint = Endpoint("wikipedia", url, connection, sort=self._sort, timeout=30)
        self.identity = Identity(spec="wikipedia", endpoint=self._endpoint.url)
        # Wikimedia's published limits. A mirror has its own.
        wikimedia = (host_of(url) or "").endswith(".wikipedia.org")
        self.policy = Limits(3, (200 if contact else 10) / 60, _WIKIMEDIA) if wikimedia else None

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
        if self.policy:  # a check counts toward the limit too, so a process makes only one
            if self._endpoint.url in _CHECKED:
                return
            _CHECKED.add(self._endpoint.url)
        found = await self._endpoint.probe(partial(self._get, meta="siteinfo"))
        if isinstance(found, Rejection):
            failure = self._endpoint.failure(found)
            if isinstance(failure, ServiceUnusable):
                raise failure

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
        reply = self._endpoint.read(_Reply, await self._endpoint.attempt(request))
        if reply.query is None and reply.batchcomplete is None:
            raise self._endpoint.garbled()
        pages, clean = reply.query.pages if reply.query else [], self._endpoint.clean
        passages = [
            Passage(clean(page.extract), clean(page.title), clean(page.fullurl))
            for page in sorted(pages, key=lambda page: page.index)
            if page.extract and page.extract.strip()
        ]
        return Found(passages=tuple(passages[:limit]))

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def _get(self, **parameters: str) -> object:
        response = await self._endpoint.client.get(
            self._endpoint.url,
            params=_QUERY | parameters,
            headers={"User-Agent": _user_agent(self._contact)},
        )
        return response.json()

    def _sort(self, rejection: Rejection) -> Exception | None:
        said = self._endpoint.said(rejection)
        if rejection.status == 429 or rejection.code == "ratelimited":
            after = _SHORTEST_WAIT if rejection.retry_after is None else rejection.retry_after
            return TryAgain(said, after=after, rate_limited=True)
        if rejection.code == "maxlag" or rejection.code.startswith(
            ("cirrussearch-too-busy", "cirrussearch-backend", "internal_api_error")
        ):
            return TryAgain(said, after=rejection.retry_after)
        if rejection.status == 403:
            return ServiceUnusable(f"{said} Set SEAV_CONTACT to your email address or a URL.")
        return None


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
