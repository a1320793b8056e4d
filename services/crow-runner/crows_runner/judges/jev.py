"""TypeSafe's Jev as the judge, through `typesafe-sdk`. Any `/v1/systemone` server will do."""

from typing import Any

import httpx2
import typesafe_sdk as sdk
from pydantic import BaseModel, NonNegativeInt
from typesafe_sdk.constants import DEFAULT_BASE_URL

from crows_runner.apis.transport import check_header_settings, http_client
from crows_runner.failures import Endpoint, error_words
from crows_runner.judges import Judge, questions
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Case, Comparison, Outcome
from crows_shared.settings import Settings, variable


class Usage(BaseModel):
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None


class Reply(BaseModel):
    """Looser than the SDK's own type, so that a bad answer does not hide what the call cost."""

    model: str = ""
    usage: Usage | None = None
    answers: dict[str, dict[str, Any]] = {}


class JevJudge:
    def __init__(self, settings: Settings) -> None:
        self.model = settings.jev_model
        self._endpoint = Endpoint(
            "TypeSafe",
            self.model,
            model_variable=variable("jev_model"),
            key_variable=variable("typesafe_api_key"),
            url_variable=variable("typesafe_base_url"),
            key=settings.typesafe_api_key,
        )
        url = settings.typesafe_base_url or DEFAULT_BASE_URL
        self._client = sdk.AsyncTypeSafeClient(
            api_key=settings.typesafe_api_key or "none",  # the SDK wants one, even for a local server
            base_url=url,
            model=self.model,
            http_client=http_client(url, self._endpoint.url_variable),
            retry=sdk.RetryPolicy(max_retries=0),
            compression=False,  # local servers do not take zstd
        )

    async def score(self, case: Case) -> Outcome:
        return await self._ask(case)

    async def compare(self, comparison: Comparison) -> Outcome:
        return await self._ask(comparison)

    async def close(self) -> None:
        await self._client.aclose()

    async def _ask(self, call: Case | Comparison) -> Outcome:
        nouls = {name: _noul(wording) for name, wording in questions.questions(call).items()}
        try:
            reply = await self._client.system_one(questions.state(call), nouls, response_model=Reply)
        except sdk.TypeSafeAPIResponseValidationError:
            return self._endpoint.garbled()
        except sdk.TypeSafeAPIError as error:
            return self._endpoint.refused(error.status, error_words(error.body), error.headers)
        except sdk.TypeSafeAPIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError):
                return self._endpoint.unreachable()
            return self._endpoint.dropped()
        answers = {name: a.get("noul") for name, a in reply.answers.items() if a.get("type") == "noul"}
        return questions.verdict(call, answers, self._cost(reply))

    def _cost(self, reply: Reply) -> Outcome:
        usage = reply.usage or Usage()
        return Outcome(
            model=self._endpoint.quote(reply.model) or self.model,  # an alias moves, so record who answered
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
            unmetered=usage.input_tokens is None or usage.output_tokens is None,
        )


def _noul(wording: questions.Wording) -> sdk.Noul:
    return sdk.Noul(instructions=wording.question, criteria={"true": wording.yes, "false": wording.no})


async def connect(settings: Settings) -> Judge:
    if not (settings.typesafe_api_key or settings.typesafe_base_url):
        raise Refusal("CROWS_JUDGE=jev needs TYPESAFE_API_KEY, or TYPESAFE_BASE_URL for a local server.")
    check_header_settings(settings, "typesafe_api_key")
    return JevJudge(settings)
