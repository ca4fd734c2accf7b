"""Picks the judge and the evidence source, and says who will receive text.

No key is used unasked: a key that is set is only offered, as a remedy.
"""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, Self

from engine.asking.services import CallLog, Connection, Evidence, Judge, Service
from engine.errors import ServiceUnusable, UsageError
from engine.extras import install_hint
from engine.paths import expand_home
from engine.providers import embedded
from engine.providers.evidence import open_evidence
from engine.providers.evidence.corpus import Corpus
from engine.providers.judges import open_judge
from engine.running.forecast import Forecaster
from engine.running.gateway import Gateway
from engine.running.pacing import limits_for, raise_open_file_limit
from engine.running.prices import Prices
from seav_tui.display.wording import EMBEDDED
from seav_tui.options.judging import ServiceOptions
from seav_tui.options.remedies import CannotRun, Remedy, RemedyToFillIn
from seav_tui.tasks.settings import SELF_HOSTED, Settings, family, load_settings

MOST_FILES_NAMED = 10
_SOME_CALLS = 500
EVIDENCE_NOTICES = {
    "wikipedia": "Wikipedia covers few procedures, so expect unsupported steps. "
    "Set TAVILY_API_KEY to search the web. "
    "Without SEAV_CONTACT, Wikipedia allows only 10 requests a minute.",
    "gemini": "Google's terms restrict storing and analysing grounded results, and seav stores "
    "them. Check that your agreement allows it.",
}

JUDGE_OF_KEY = {
    "GEMINI_API_KEY": "gemini",
    "GOOGLE_API_KEY": "gemini",
    "ANTHROPIC_API_KEY": "anthropic",
    "ANTHROPIC_AUTH_TOKEN": "anthropic",
    "OPENAI_API_KEY": "openai",
    "AZURE_OPENAI_API_KEY": "azure:DEPLOYMENT",
    "AZURE_OPENAI_AD_TOKEN": "azure:DEPLOYMENT",
    "GOOGLE_APPLICATION_CREDENTIALS": "vertex:MODEL",
    "AWS_BEARER_TOKEN_BEDROCK": "bedrock:MODEL",
    "AWS_ACCESS_KEY_ID": "bedrock:MODEL",
    "AWS_PROFILE": "bedrock:MODEL",
}
"""A variable that holds a credential, and the `--judge` that would use it."""
_SERVICE_OF_KEY = {**JUDGE_OF_KEY, "TAVILY_API_KEY": "tavily"}
KEY_VARIABLES = (*JUDGE_OF_KEY, "SEAV_API_KEY", "TAVILY_API_KEY")
_RECEIVERS = {
    "gemini": "Google",
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "azure:DEPLOYMENT": "Azure",
    "vertex:MODEL": "Google Cloud",
    "bedrock:MODEL": "AWS",
}
TO_A_CORPUS = RemedyToFillIn("To search your own documents:", evidence="corpus:PATH")


class Services:
    """Opens each service when it is first asked for, so that a run needs only what it uses."""

    def __init__(self, options: ServiceOptions, *, settings: Settings | None = None) -> None:
        """`settings` replaces what the options, the environment and `seav.toml` would give."""
        self.asked = options.as_a(ServiceOptions)
        self.settings = settings or load_settings(**vars(self.asked))
        self.options = self.settings.services
        """What was asked, with the environment and `seav.toml` filled in."""
        self.judges: dict[str, Judge] = {}
        """Those that are open, by the name that they were asked for."""
        self._source: Evidence | None = None
        self._prices = Prices(self.settings.prices)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for service in self._opened:
            await service.aclose()

    @cached_property
    def judge_spec(self) -> str:
        """The main judge, as `--judge` would name it."""
        if self.options.judge:
            return self.options.judge
        if self.options.base_url:
            remedy = RemedyToFillIn("Name it:", judge="openai:MODEL")
            raise CannotRun("--base-url needs the server's model as well.", remedy)
        if _is_set("GEMINI_API_KEY") and not self.options.offline:
            return "gemini"
        if embedded.available():
            return EMBEDDED
        raise CannotRun(
            "No judge is chosen.",
            *self.language_model_remedies(),
            Remedy(
                "For SEAV alone, the embedded judge takes no key or server. "
                f"It needs {install_hint('local')}"
            ),
            exit_code=ServiceUnusable.exit_code,
        )

    def judge(self, spec: str | None = None) -> Judge:
        """The judge that `spec` names, or the main one. Each is opened once."""
        spec = spec or self.judge_spec
        if spec not in self.judges:
            self.judges[spec] = open_judge(spec, self._connection(spec))
        return self.judges[spec]

    @cached_property
    def evidence_spec(self) -> str | None:
        """The source, as `--evidence` names it. It has no default where text may be private."""
        options = self.options
        if options.evidence:
            return options.evidence
        if options.base_url or options.offline or not self.judge().identity.endpoint:
            return None
        return "tavily" if os.environ.get("TAVILY_API_KEY") else "wikipedia"

    @cached_property
    def evidence(self) -> Evidence | None:
        """The evidence source, or None for `--evidence none`."""
        if (spec := self.evidence_spec) is None:
            raise self._no_evidence_chosen()
        kind, _, path = spec.partition(":")
        if kind != "corpus":
            self._source = open_evidence(spec, self._connection(spec))
        elif path:
            self._source = Corpus(expand_home(path))
        else:
            raise UsageError("Name the corpus's folder or file: --evidence corpus:PATH")
        return self._source

    def concurrency(self) -> int:
        """How many calls the busiest judge takes at once. `--concurrency` is for remote judges."""
        chosen = self.options.concurrency
        at_once = (
            chosen if chosen and judge.identity.endpoint else judge.concurrency
            for judge in self.judges.values()
        )
        return max(at_once, default=1)

    def gateway(self, log: CallLog) -> Gateway:
        """What makes the calls, under the user's caps and limits, and stores them in `log`."""
        return Gateway(
            log,
            prices=self._prices,
            concurrency=self.options.concurrency,
            rates=self.settings.rate_limits,
            max_calls=self.options.max_calls,
            max_cost=self.options.max_cost,
        )

    def forecaster(self, log: CallLog) -> Forecaster:
        """What counts the calls that `log` lacks, and makes none."""
        return Forecaster(log, self._prices, self.options.concurrency, self.settings.rate_limits)

    def check_caps(self) -> None:
        """Raise `CannotRun` if a run with the services opened so far could not keep to its cap."""
        for identity in (each.identity for each in self._opened):
            if self.options.max_cost is not None and not self._prices.knows(identity):
                raise CannotRun(
                    f"--max-cost cannot hold, because the price of {identity.spec} is unknown.",
                    Remedy(f'Give its price under [prices."{identity.spec}"] in seav.toml.'),
                    Remedy("Or cap the number of calls:", max_cost=None, max_calls=_SOME_CALLS),
                )

    async def check(self, needed: Collection[Service]) -> None:
        """Fail before anything is paid for, if one of the `needed` services cannot be used."""
        for spec, key in self._lacking_keys(needed):
            is_the_judge = spec == self.judge().identity.spec
            raise CannotRun(
                f"{spec} needs a key. Set {key}.",
                *(_key_remedies() if is_the_judge else ()),
                exit_code=ServiceUnusable.exit_code,
            )
        remote = [each for each in self._opened if each.identity.endpoint]
        raise_open_file_limit(
            [limits_for(each, self.options.concurrency, {}).at_once for each in remote]
        )
        for service in needed:
            await service.check()

    def receivers(self) -> str:
        """A sentence that says where the services opened so far send text."""
        identities = [service.identity for service in self._opened]
        if remote := [f"{each.spec} ({each.endpoint})" for each in identities if each.endpoint]:
            return f"Text is sent to {' and '.join(dict.fromkeys(remote))}."
        return "No text leaves this machine."

    def notices(self) -> Iterator[str]:
        """All that the user should know about the services opened so far, cautions included."""
        yield self.receivers()
        judges = [judge.identity for judge in self.judges.values()]
        if not self.options.base_url and any(each.endpoint for each in judges):
            yield "The judge receives the responses under your account and its usage policy."
        if any(each.flex for each in judges):
            yield "The judge is on the flex tier: half price, and a call may wait for minutes."
        if self.asked.effort and not all(each.effort for each in judges):
            yield "The embedded judge does not reason, so --effort changes nothing for it."
        for spec in self.settings.request_fields.keys() - {each.spec for each in judges}:
            if any(family(each.spec) == family(spec) for each in judges):
                yield f"The request_fields of {spec} are not sent: it is not a judge of this run."
        if isinstance(self._source, Corpus):
            yield self._source.inventory.read_sentence()
        yield from self.cautions()
        if self._source and (notice := EVIDENCE_NOTICES.get(family(self._source.identity.spec))):
            yield notice

    def cautions(self) -> Iterator[str]:
        """The notices that no user should miss: about keys, and a corpus's unread files."""
        for spec, key in self._lacking_keys(self._opened):
            yield f"{spec} needs a key. Set {key} before the run."
        if EMBEDDED in self.judges:
            for remedy in self.unused_keys():
                yield f"{remedy.says} add --judge {remedy.changes['judge']}."
        if isinstance(self._source, Corpus):
            yield from self._source.inventory.unread_sentences(MOST_FILES_NAMED)

    def unused_keys(self) -> list[Remedy]:
        """If no judge is chosen, a remedy for each hosted judge whose key is set but unused."""
        chosen = self.options.judge or self.options.base_url or self.options.offline
        return [] if chosen or _is_set("GEMINI_API_KEY") else _key_remedies()

    def language_model_remedies(self, **more: Any) -> list[Remedy]:
        """How to get a hosted judge, then a self-hosted one. Each also makes the changes `more`."""
        by_a_new_key = Remedy(
            "For a hosted judge, set GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY, and "
            "repeat the command."
        )
        hosted = [] if self.options.offline else _key_remedies(**more) or [by_a_new_key]
        key = ", which gets SEAV_API_KEY" if _is_set("SEAV_API_KEY") else ""
        says = f"For any OpenAI-compatible server{key}:"
        return [*hosted, RemedyToFillIn(says, judge="openai:MODEL", base_url="URL", **more)]

    def embedded_without_evidence(self) -> CannotRun:
        """The error for a task in which the embedded judge would check facts with no search.

        The web is no remedy, since that judge cannot tell whether a request may be searched for.
        """
        lacks = "has no knowledge of its own, and needs evidence."
        if self.options.judge or self.judge_spec != EMBEDDED:
            return CannotRun(f"The embedded judge {lacks}", TO_A_CORPUS)
        *hosted, _own_server = self.language_model_remedies()
        problem = f"No judge is chosen, so it would be the embedded one, which {lacks}"
        return CannotRun(problem, *hosted, TO_A_CORPUS)

    def _no_evidence_chosen(self) -> CannotRun:
        if self.judge_spec.strip() == EMBEDDED:
            return self.embedded_without_evidence()
        web = Remedy("To send the steps' keywords to Wikipedia:", evidence="wikipedia")
        if _is_set("TAVILY_API_KEY"):
            says = "TAVILY_API_KEY is set. To send the steps to Tavily as web searches:"
            web = Remedy(says, evidence="tavily")
        return CannotRun(
            "This run needs evidence. With a server of your own the text may be private, so "
            "nothing is searched unless you say where.",
            Remedy("To go by the judge's own knowledge:", evidence="none"),
            TO_A_CORPUS,
            *([] if self.options.offline else [web]),
        )

    @property
    def _opened(self) -> list[Service]:
        return [*self.judges.values(), *filter(None, [self._source])]

    def _lacking_keys(self, services: Collection[Service]) -> Iterator[tuple[str, str]]:
        """Each of these services that lacks its vendor's key, with the variable to set."""
        for spec in (each.identity.spec for each in services):
            keys = [key for key, user in _SERVICE_OF_KEY.items() if user == family(spec)]
            if keys and not any(map(_is_set, keys)) and not self._base_url(spec):
                yield spec, keys[0]

    def _connection(self, spec: str) -> Connection:
        return self.options.as_a(
            Connection,
            env=os.environ,
            base_url=self._base_url(spec),
            request_fields=self.settings.request_fields,
        )

    def _base_url(self, spec: str) -> str | None:
        """The user's own server for the service `spec`, or None for its vendor's."""
        main = self.options.base_url
        if main and family(spec) == family(self.judge_spec):
            return main
        if family(spec) not in SELF_HOSTED:
            return None
        # A stage's judge on the user's own server must not fall back to its vendor's.
        own = load_settings(**vars(self.asked) | {"judge": spec}).services.base_url
        return own if family(spec) == "openai" or own != main else None


def keys_set() -> list[str]:
    """The names of the credentials that the environment holds."""
    return list(filter(_is_set, KEY_VARIABLES))


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def _key_remedies(**more: Any) -> list[Remedy]:
    """A remedy for each hosted judge that has a key. Each also makes the changes `more`."""
    remedies: dict[str, Remedy] = {}
    for key in filter(_is_set, JUDGE_OF_KEY):
        judge = JUDGE_OF_KEY[key]
        kind = RemedyToFillIn if ":" in judge else Remedy
        says = f"{key} is set. To send the text to {_RECEIVERS[judge]}:"
        remedies.setdefault(judge, kind(says, judge=judge, **more))
    return list(remedies.values())
