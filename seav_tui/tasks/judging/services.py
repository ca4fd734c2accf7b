"""Picks the judge and the evidence source, and says who will receive text.

No key is used unasked: one that is set is offered as a way to go on.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from engine.asking.services import CallLog, Connection, Evidence, Judge, Service
from engine.errors import ServiceUnusable, UsageError
from engine.extras import install_hint
from engine.paths import expand_home
from engine.providers import embedded
from engine.providers.evidence import open_evidence
from engine.providers.evidence.corpus import Corpus
from engine.providers.judges import open_judge
from engine.providers.transport.pacing import limits_for, raise_open_file_limit
from engine.running import Forecaster, Gateway, Prices
from seav_tui.display.wording import EMBEDDED
from seav_tui.options.advice import CannotRun, Remedy, RemedyToFillIn
from seav_tui.options.judging import ServiceOptions
from seav_tui.tasks.settings import Settings, family, load_settings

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
TO_THE_EMBEDDED_JUDGE = Remedy(
    f"For SEAV alone, the embedded judge takes no key or server. It needs {install_hint('local')}"
)


class Services:
    """Opens each service when it is first asked for, so that a run needs only what it uses."""

    def __init__(self, choices: ServiceOptions, *, settings: Settings | None = None) -> None:
        """`settings` replaces what the choices, the environment and `seav.toml` would give."""
        self.asked = choices.as_a(ServiceOptions)
        self._env = os.environ
        self.settings = settings or load_settings(vars(self.asked), self._env)
        self.choices = self.settings.services
        """What was asked, with the environment and `seav.toml` filled in."""
        self._prices = Prices.load(self.settings.prices)
        self._judges: dict[str, Judge] = {}
        self._opened: list[Service] = []

    @cached_property
    def judge_spec(self) -> str:
        if self.choices.judge:
            return self.choices.judge
        if self.choices.base_url:
            way = RemedyToFillIn("Name it:", judge="openai:MODEL")
            raise CannotRun("--base-url needs the server's model as well.", way)
        if "GEMINI_API_KEY" in keys_set(self._env) and not self.choices.offline:
            return "gemini"
        if embedded.available():
            return "local"
        raise CannotRun(
            "No judge is chosen.",
            *self.language_model_remedies(),
            TO_THE_EMBEDDED_JUDGE,
            exit_code=ServiceUnusable.exit_code,
        )

    @property
    def unused_keys(self) -> list[Remedy]:
        """If no judge is chosen, a remedy for each hosted judge whose key is set but unused."""
        chosen = self.choices.judge or self.choices.base_url or self.choices.offline
        if chosen or "GEMINI_API_KEY" in keys_set(self._env):
            return []
        return by_the_keys_set(self._env)

    def language_model_remedies(self, **more: Any) -> list[Remedy]:
        return to_a_language_model(self._env, offline=self.choices.offline, **more)

    def embedded_without_evidence(self) -> CannotRun:
        """The refusal for a task in which the embedded judge would check facts with no search.

        The web is no way on, since that judge cannot tell whether a request may be searched for.
        """
        lacks = "has no knowledge of its own, and needs evidence."
        if self.choices.judge or self.judge_spec != EMBEDDED:
            return CannotRun(f"The embedded judge {lacks}", TO_A_CORPUS)
        *hosted, _own_server = self.language_model_remedies()
        problem = f"No judge is chosen, so it would be the embedded one, which {lacks}"
        return CannotRun(problem, *hosted, TO_A_CORPUS)

    def judge(self, spec: str | None = None) -> Judge:
        """The judge that `spec` names, or the main one. Each is opened once."""
        spec = spec or self.judge_spec
        if spec not in self._judges:
            self.use_judge(spec, open_judge(spec, self._connection(spec)))
        return self._judges[spec]

    def use_judge(self, spec: str, judge: Judge) -> None:
        self._judges[spec] = judge
        self._opened.append(judge)

    @cached_property
    def evidence_spec(self) -> str | None:
        return self.choices.evidence or self._default_evidence()

    @cached_property
    def evidence(self) -> Evidence | None:
        if (spec := self.evidence_spec) is None:
            if self.judge_spec.strip() == EMBEDDED:
                raise self.embedded_without_evidence()
            raise CannotRun(
                "This run needs evidence. With a server of your own the text may be private, so "
                "nothing is searched unless you say where.",
                Remedy("To go by the judge's own knowledge:", evidence="none"),
                *to_evidence(self._env, offline=self.choices.offline),
            )
        if family(spec) == "corpus":
            source: Evidence | None = Corpus(_corpus_path(spec))
        else:
            source = open_evidence(spec, self._connection(spec))
        if source:
            self._opened.append(source)
        return source

    def notices(self) -> list[str]:
        """Where text will go, and what the user should know about the services opened so far."""
        identities = [service.identity for service in self._opened]
        remote = [f"{each.spec} ({each.endpoint})" for each in identities if each.endpoint]
        notices = [
            f"Text is sent to {' and '.join(dict.fromkeys(remote))}."
            if remote
            else "No text leaves this machine."
        ]
        if not self.choices.base_url and any(j.identity.endpoint for j in self._judges.values()):
            notices.append(
                "The judge receives the responses under your account and its usage policy."
            )
        notices += self._tuning_notices()
        sources = [each for each in self._opened if each not in self._judges.values()]
        if isinstance(corpus := next(iter(sources), None), Corpus):
            notices.append(corpus.inventory.read_sentence())
        return (
            notices
            + self.cautions()
            + [
                notice
                for each in sources
                if (notice := EVIDENCE_NOTICES.get(family(each.identity.spec)))
            ]
        )

    def cautions(self) -> list[str]:
        """The notices that no user should miss: about keys, and the files that a corpus lacks."""
        said = [f"{spec} needs a key. Set {key} before the run." for spec, key in self._keyless()]
        if EMBEDDED in self._judges:
            said += [f"{way.says} add --judge {way.changes['judge']}." for way in self.unused_keys]
        for corpus in (each for each in self._opened if isinstance(each, Corpus)):
            said += corpus.inventory.unread_sentences(MOST_FILES_NAMED)
        return said

    def concurrency(self) -> int:
        """How many calls the busiest judge takes at once."""
        return max(
            (
                self.choices.concurrency or judge.concurrency
                if judge.identity.endpoint
                else judge.concurrency
                for judge in self._judges.values()
            ),
            default=1,
        )

    def gateway(self, log: CallLog) -> Gateway:
        return Gateway(
            log,
            prices=self._prices,
            concurrency=self.choices.concurrency,
            rates=self.settings.rate_limits,
            max_calls=self.choices.max_calls,
            max_cost=self.choices.max_cost,
        )

    def forecaster(self, log: CallLog) -> Forecaster:
        return Forecaster(log, self._prices, self.choices.concurrency, self.settings.rate_limits)

    def check_caps(self) -> None:
        """Fail if a run with the services opened so far could not keep to its cap."""
        for service in self._opened if self.choices.max_cost is not None else ():
            if not self._prices.knows(service.identity):
                spec = service.identity.spec
                raise CannotRun(
                    f"--max-cost cannot hold, because the price of {spec} is unknown.",
                    Remedy(f'Give its price under [prices."{spec}"] in seav.toml.'),
                    Remedy("Or cap the number of calls:", max_cost=None, max_calls=_SOME_CALLS),
                )

    async def check(self, needed: Iterable[Service]) -> None:
        """Fail before anything is paid for, if the run could not finish."""
        needed = list(needed)
        for spec, key in self._keyless():
            if any(each.identity.spec == spec for each in needed):
                is_the_judge = spec == self.judge().identity.spec
                raise CannotRun(
                    f"{spec} needs a key. Set {key}.",
                    *(by_the_keys_set(self._env) if is_the_judge else ()),
                    exit_code=ServiceUnusable.exit_code,
                )
        remote = [each for each in self._opened if each.identity.endpoint]
        raise_open_file_limit(
            [limits_for(each, self.choices.concurrency, {}).at_once for each in remote]
        )
        for service in needed:
            await service.check()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for service in self._opened:
            await service.aclose()

    def _keyless(self) -> Iterator[tuple[str, str]]:
        """Each opened service that lacks its vendor's key, with the variable to set."""
        for spec in (each.identity.spec for each in self._opened):
            if (key := lacking_key(family(spec), self._env)) and not self._base_url(spec):
                yield spec, key

    def _tuning_notices(self) -> Iterator[str]:
        judges = [judge.identity for judge in self._judges.values()]
        if any(each.flex for each in judges):
            yield "The judge is on the flex tier: half price, and a call may wait for minutes."
        if self.asked.effort and not all(each.effort for each in judges):
            yield "The embedded judge does not reason, so --effort changes nothing for it."
        for spec in self.settings.request_fields.keys() - {each.spec for each in judges}:
            if any(family(each.spec) == family(spec) for each in judges):
                yield f"The request_fields of {spec} are not sent: it is not a judge of this run."

    def _default_evidence(self) -> str | None:
        """None where the text may be private."""
        if self.choices.base_url or self.choices.offline or not self.judge().identity.endpoint:
            return None
        return "tavily" if self._env.get("TAVILY_API_KEY") else "wikipedia"

    def _connection(self, spec: str) -> Connection:
        return self.choices.as_a(
            Connection,
            env=self._env,
            base_url=self._base_url(spec),
            request_fields=self.settings.request_fields,
        )

    def _base_url(self, spec: str) -> str | None:
        main = self.choices.base_url
        if family(spec) not in ("openai", "anthropic"):
            return main if main and family(spec) == family(self.judge_spec) else None
        if family(spec) == family(self.judge_spec):
            return main
        # A stage's judge on the user's own server must not fall back to its vendor's.
        own = load_settings(vars(self.asked) | {"judge": spec}, self._env).services.base_url
        return own if family(spec) == "openai" or own != main else None


def _corpus_path(spec: str) -> Path:
    if not (path := spec.partition(":")[2]):
        raise UsageError("Name the corpus's folder or file: --evidence corpus:PATH")
    return expand_home(path)


def keys_set(env: Mapping[str, str]) -> list[str]:
    return [name for name in KEY_VARIABLES if env.get(name, "").strip()]


def lacking_key(service: str, env: Mapping[str, str]) -> str | None:
    """The variable to set for `gemini`, `anthropic`, `openai` or `tavily`, if it has no key."""
    served = {**JUDGE_OF_KEY, "TAVILY_API_KEY": "tavily"}
    names = [name for name in served if served[name] == service]
    return names[0] if names and not set(names) & set(keys_set(env)) else None


def by_the_keys_set(env: Mapping[str, str], **more: Any) -> list[Remedy]:
    """A way for each hosted judge that has a key. `more` are further changes to the request."""
    remedies: dict[str, Remedy] = {}
    for key in keys_set(env):
        if (judge := JUDGE_OF_KEY.get(key)) and judge not in remedies:
            says = f"{key} is set. To send the text to {_RECEIVERS[judge]}:"
            remedies[judge] = (RemedyToFillIn if ":" in judge else Remedy)(
                says, judge=judge, **more
            )
    return list(remedies.values())


def to_a_language_model(env: Mapping[str, str], *, offline: bool, **more: Any) -> list[Remedy]:
    """The hosted judges, by the keys that are set if there are any; then a server of one's own."""
    by_a_new_key = Remedy(
        "For a hosted judge, set GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY, and repeat "
        "the command."
    )
    key = ", which gets SEAV_API_KEY" if "SEAV_API_KEY" in keys_set(env) else ""
    own = RemedyToFillIn(
        f"For any OpenAI-compatible server{key}:", judge="openai:MODEL", base_url="URL", **more
    )
    return [own] if offline else [*(by_the_keys_set(env, **more) or [by_a_new_key]), own]


def to_evidence(env: Mapping[str, str], *, offline: bool) -> list[Remedy]:
    if offline:
        return [TO_A_CORPUS]
    if "TAVILY_API_KEY" in keys_set(env):
        says = "TAVILY_API_KEY is set. To send the steps to Tavily as web searches:"
        return [TO_A_CORPUS, Remedy(says, evidence="tavily")]
    return [TO_A_CORPUS, Remedy("To send the steps' keywords to Wikipedia:", evidence="wikipedia")]
