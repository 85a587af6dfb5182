"""One chat server, at the address that the user named. Nothing is sent anywhere else."""

import json
import logging
import os
import random
import threading
import time
from collections.abc import MutableMapping
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol
from urllib.parse import urlsplit

from sst_annotate.judging.prompts import Request
from sst_toolkit.errors import MissingLibraryError, SstError, excerpt

if TYPE_CHECKING:
    import openai

KEY_VARIABLE = "SST_LLM_API_KEY"
_ADDRESS_HINT = "Give --base-url the server's address up to /v1, such as http://127.0.0.1:8080/v1."
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 60
_RATE_LIMIT_PATIENCE_SECONDS = 600
_TRIES_AFTER_A_FAULT = 4
_MESSAGE_CHARS = 300
_PLAIN_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}
# A gateway that gave up waiting says nothing of whether the model went on, and was paid.
_GATEWAY_TIMEOUTS = (408, 504, 524)
_ABOUT_THE_TEXTS = (400, 413, 422)


class _HasHeaders(Protocol):
    @property
    def headers(self) -> MutableMapping[str, str]: ...


class Ending(StrEnum):
    FINISHED = "finished"
    CUT_OFF = "cut off"
    REFUSED = "refused"
    REJECTED = "rejected"
    LOST = "lost"


class Reply(NamedTuple):
    """A `REJECTED` request never reached the model, and cost nothing. A `LOST` one may have cost its full price.

    Attributes:
        content: The model's words, or the server's reason for rejecting the request.
        usage: The tokens in and out, if the server reported them.
    """

    ending: Ending
    content: str = ""
    usage: tuple[int, int] | None = None


def checked_address(base_url: str) -> str:
    """The client would call OpenAI in place of an empty address, so that must never reach it."""
    try:
        parts = urlsplit(address := base_url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not address.isprintable() or " " in address:
        raise SstError("the server's address must be a whole one, with http:// or https://", hint=_ADDRESS_HINT)
    if parts.username or parts.password or parts.query or parts.fragment:
        hint = f"Leave that out, and put the key in the environment variable {KEY_VARIABLE}."
        raise SstError("the server's address holds a password or a query", hint=hint)
    return address.rstrip("/").removesuffix("/chat/completions")


def _is_this_machine(address: str) -> bool:
    return urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")


def warn_if_unencrypted(address: str) -> None:
    if urlsplit(address).scheme == "http" and not _is_this_machine(address):
        message = "%s is not encrypted, so others on the network can read the texts and any key. Prefer https://."
        logging.getLogger(__name__).warning(message, address)


class Endpoint:
    """Any thread may `ask`. A request is sent again only if it surely cost nothing, so the client's retries are off."""

    def __init__(self, address: str, model: str, key_variable: str, timeout: float) -> None:
        try:
            import openai
        except ImportError:
            hint = "Install it with `pip install 'sst-toolkit[llm]'`."
            raise MissingLibraryError("asking a language model needs the package openai", hint=hint) from None
        self.address, self._model, self._key_variable = checked_address(address), model, key_variable
        self._key = os.environ.get(key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SstError(f"the key in {key_variable} holds characters that no key has", hint="Copy it again.")
        if key_variable != KEY_VARIABLE and not self._key:
            raise SstError("the variable that --key-env names is not set", hint="Give its name, not the key itself.")
        self._client = openai.OpenAI(
            base_url=self.address,
            api_key="set below",
            max_retries=0,
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not _is_this_machine(self.address),
                event_hooks={"request": [self._set_headers]},
            ),
        )
        self.stopping = threading.Event()
        self._unsupported: set[str] = set()
        self._paused_until, self._last_served = 0.0, time.monotonic()

    def close(self) -> None:
        self._client.close()

    def ask(self, request: Request) -> Reply:
        """Waits out rate limits. Raises `SstError` if no further request can succeed either."""
        import openai

        faults = limits = 0
        while not self.stopping.wait(self._paused_until - time.monotonic()):
            settings = self._settings(request)
            messages = [{"role": "system", "content": request.system}, {"role": "user", "content": request.user}]
            try:
                body = {"model": self._model, "messages": messages, **settings}
                text = self._client.post("/chat/completions", cast_to=str, body=body)
            except openai.APIConnectionError as error:
                if type(error.__cause__).__name__ not in ("ConnectError", "ConnectTimeout", "ProxyError"):
                    return Reply(Ending.LOST)
                if (faults := faults + 1) == _TRIES_AFTER_A_FAULT:
                    cause = f"{self.address} cannot be reached: {self._shown(error.__cause__)}"
                    raise SstError(cause, hint=f"Check that the server runs. {_ADDRESS_HINT}") from None
                self.stopping.wait(_backoff(faults))
            except openai.APIStatusError as error:
                status, message = error.status_code, f"{error.status_code} {self._shown(_message(error))}"
                if status in _GATEWAY_TIMEOUTS:
                    return Reply(Ending.LOST)
                if status == 429 and error.code != "insufficient_quota":
                    self._pause(error, limits := limits + 1)
                elif status in _ABOUT_THE_TEXTS or status >= 500:
                    if self._drop_unsupported(settings, message):
                        continue
                    if status < 500 or (faults := faults + 1) >= _TRIES_AFTER_A_FAULT:
                        return Reply(Ending.REJECTED, message)
                    self.stopping.wait(_backoff(faults))
                else:
                    raise SstError(f"{self.address} answered {message}", hint=self._hint(status)) from None
            else:
                self._last_served = time.monotonic()
                return self._reply(text)
        return Reply(Ending.REJECTED)

    def _set_headers(self, request: _HasHeaders) -> None:
        """The client adds facts about this machine and what the environment holds for OpenAI, whoever the server is."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _settings(self, request: Request) -> dict[str, object]:
        # Most servers know only the older name of the limit, and OpenAI's reasoning models only the newer.
        limit = "max_completion_tokens" if "max_tokens" in self._unsupported else "max_tokens"
        settings: dict[str, object] = {"temperature": 0, limit: request.max_tokens}
        if request.schema:
            schema = {"name": "answers", "strict": True, "schema": request.schema}
            settings["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {name: value for name, value in settings.items() if name not in self._unsupported}

    def _drop_unsupported(self, settings: dict[str, object], message: str) -> bool:
        """Go on without a setting that the server objects to. The limit stays, under one name or the other."""
        signs = {
            "temperature": ["temperature"],
            "response_format": ["response_format", "schema"],
            "max_tokens": ["max_completion_tokens"],
        }
        named = {name for name, words in signs.items() if name in settings and any(word in message for word in words)}
        self._unsupported |= named
        return bool(named)

    def _pause(self, error: "openai.APIStatusError", times: int) -> None:
        """Hold every thread back, for as long as the server says."""
        asked = error.response.headers.get("retry-after", "")
        seconds = max(float(asked) if asked.replace(".", "", 1).isdecimal() else 0, _backoff(times))
        if time.monotonic() + seconds - self._last_served > _RATE_LIMIT_PATIENCE_SECONDS:
            cause = f"{self.address} will take no request for over ten minutes: {self._shown(_message(error))}"
            raise SstError(cause, hint="Run the command again later.")
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _reply(self, text: str) -> Reply:
        try:
            fields = json.loads(text)
            choice, usage = fields["choices"][0], fields.get("usage") or {}
            reason, content = choice.get("finish_reason"), choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            tokens = usage.get("prompt_tokens", -1), usage.get("completion_tokens", -1)
            is_refused = reason == "content_filter" or choice["message"].get("refusal")
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            cause = f"{self.address} sent no chat completion, but {excerpt(self._shown(text))}"
            raise SstError(cause, hint=_ADDRESS_HINT) from None
        ending = Ending.REFUSED if is_refused else Ending.CUT_OFF if reason == "length" else Ending.FINISHED
        is_reported = all(isinstance(count, int) and count >= 0 for count in tokens) and tokens[0]
        return Reply(ending, self._hidden(str(content)), tokens if is_reported else None)

    def _hint(self, status: int) -> str:
        if status in (401, 403):
            return f"Put the server's key in the environment variable {self._key_variable}, or name one with --key-env."
        if status in (402, 429):
            return "Add credit to the account, and run the command again."
        if status < 400:
            return "A redirect is not followed, so that texts go only where you said. Give --base-url the new address."
        return f"Check the model's name. {_ADDRESS_HINT}"

    def _hidden(self, text: str) -> str:
        """Some servers repeat the key in their errors. A stand-in of a few letters is no secret."""
        return text.replace(self._key, "[the key]") if len(self._key) >= 8 else text

    def _shown(self, message: object) -> str:
        return " ".join(self._hidden(str(message)).split())[:_MESSAGE_CHARS]


def _message(error: "openai.APIStatusError") -> object:
    return error.body.get("message", error.body) if isinstance(error.body, dict) else error.body or ""


def _backoff(times: int) -> float:
    return min(_FIRST_WAIT_SECONDS * 2 ** min(times - 1, 10), _LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1)
