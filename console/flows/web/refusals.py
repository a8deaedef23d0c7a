"""Finds errors that a service reports in the body of a reply whose status is a success."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from console.common.wording import counted
from console.flows.errors import RecordError, StepError
from console.flows.records.values import Record, as_text, clipped
from console.flows.web import Call, Doubtful, Reply
from console.flows.web.paging.hints import bare, flag, is_entity
from console.flows.web.replies import ReplyPage

_SETTING = "If that is no failure, say what success looks like under “Succeeded if” (succeeded_if)."
_SUCCESS = ("success", "issuccess", "succeeded", "successful", "ok")
_FAILURES = re.compile("(has|is)errors?|(error|failed|failure|rejected)(records?)?count|failed|failures|rejected")
_NAMING = re.compile("name|title|(?!request|trace|correlation|transaction|log|error).+id")
_ALL_WELL = ("", "0", "false", "none", "null", "ok", "success", "noerror", "noerrors")
_SOAP_FAULT = re.compile(r"<(?:[\w-]+:)?Body[^<>]*>\s*(<(?:[\w-]+:)?Fault[\s>])")
_IN_XML = re.compile(r"<(\w+:)?success>\s*false\s*<")


class Refused(RecordError):
    """The service turned down what it was sent."""


class PartlyRefused(Refused):
    """The reply has a result for each record of a batch, so it is known which were turned down."""

    errors: Mapping[int, Refused]  # by position in the batch
    accepted: Sequence[Record]  # the results of the others


class PartlyTaken(Refused):
    """Of several results for one record or one request, only some are refusals."""


def check_soap_fault(reply: Reply) -> None:
    """Before the records are looked for, since a fault takes their place."""
    if "json" not in reply.media_type and reply.text.startswith("<") and (fault := _SOAP_FAULT.search(reply.text)):
        cause = f"The service answered {reply.status}, but its reply tells of a failure."
        raise Doubtful(f"{cause} {_SETTING}", detail=f"{cause} It said: {_shown(reply.text[fault.start(1) :])}")


def check_usual_signs(page: ReplyPage, call: Call, batch_size: int, *, is_paged: bool) -> None:
    """For a step with no `succeeded_if`. What a GET or a paged search lists is data, whatever it says."""
    if call.method == "GET" and page.reply.status == 202:
        raise StepError(f"The service answered 202 Accepted: what was asked for is not ready yet. {_SETTING}")
    if call.writes and (batch_size or not is_paged):
        signs = [_sign_in_result(result, call, is_result=bool(batch_size)) for result in page.listed]
        if sign := next(filter(None, signs), ""):
            cause = f"The service refused it, as its reply says at “{sign}”. {_SETTING}"
            refusal = _refusal(page.listed, [not sign for sign in signs], batch_size, cause)
            if isinstance(refusal, PartlyRefused) and page.listed is not page.records:
                refusal.accepted = page.records
            raise refusal
    for holder in (page.holders if call.writes else page.wrapping).values():
        fields = {name: value for name, value in holder.items() if value is not page.found}
        if (call.writes or not _has_own_status(holder, page)) and (sign := _sign(fields, call)):
            cause = f"The service answered {page.reply.status}, but its reply tells of a failure at “{sign}”."
            raise Doubtful(f"{cause} {_SETTING}", detail=f"{cause} It said: {_shown(fields)} {_SETTING}")
    if call.writes and page.reply.text.startswith("<") and not page.holders and _IN_XML.search(page.reply.text):
        cause = f"The service answered {page.reply.status}, but its reply tells of a failure."
        raise Doubtful(f"{cause} {_SETTING}", detail=f"{cause} It said: {_shown(page.reply.text)} {_SETTING}")


def check_results(results: Sequence[Record], passed: Sequence[bool], call: Call, batch_size: int) -> None:
    """`passed` is what `succeeded_if` made of each result."""
    if not all(passed):
        raise _refusal(results, passed, batch_size, "The service refused it: its reply does not meet “Succeeded if”.")
    if call.writes and (not results or 1 < len(results) < batch_size):
        raise _unmatched(len(results), batch_size or 1)


def _has_own_status(holder: Record, page: ReplyPage) -> bool:
    """Whether its status is its own and not the call's, as with a job that has a list of steps."""
    return is_entity(holder) or (bool(page.listed) and any(_NAMING.fullmatch(bare(name)) for name in holder))


def _refusal(results: Sequence[Record], passed: Sequence[bool], batch_size: int, cause: str) -> StepError:
    errors = {
        position: Refused(cause, detail=f"{cause} It said: {_shown(result)}")
        for position, result in enumerate(results)
        if not passed[position]
    }
    first = next(iter(errors.values()))
    if len(results) == 1:
        return first
    if batch_size and batch_size != len(results):
        return _unmatched(len(results), batch_size, first.detail)
    if not batch_size:
        first = PartlyTaken(first.message, detail=first.detail) if any(passed) else first
        return first.within(f"{len(errors):,} of the {len(results):,} results failed. Result {min(errors) + 1:,}")
    refusal = PartlyRefused(first.message, detail=first.detail)
    refusal.errors, refusal.accepted = errors, [result for at, result in enumerate(results) if at not in errors]
    return refusal


def _unmatched(results: int, sent: int, said: str = "") -> StepError:
    cause = (
        f"The reply has {counted(results, 'result')} for {counted(sent)}{', with refusals among them' * bool(said)}, "
        "so it is not known which the service took. Check “Records are at”."
    )
    return StepError(cause, detail=said and f"{cause} {said}")


def _sign_in_result(result: Record, call: Call, *, is_result: bool) -> str:
    """Without a batch the list may be what a search found, so it takes both a flag and an error to be a refusal."""
    sign = _sign(result, call)
    if is_result or not sign:
        return sign
    names = set(map(bare, result))
    return sign if names.intersection(_SUCCESS) and names & {"errors", "error", "message"} else ""


def _sign(fields: Record, call: Call) -> str:
    """The name of a field that tells of a failure, unless it only echoes one that was sent."""
    verdicts = {name: flag(value) for name, value in fields.items() if bare(name) in _SUCCESS}
    for name, value in fields.items():
        failed = verdicts.get(name) is False or (not any(verdicts.values()) and _tells_of_failure(name, value, call))
        if failed and not re.search(rb'(^|["<&])%b["=>]' % re.escape(name.encode()), call.body):
            return name
    return ""


def _tells_of_failure(name: str, value: Any, call: Call) -> bool:
    if (name := bare(name)) == "status" and type(value) is str:
        return value.lower() in ("error", "fail", "failure", "failed", "rejected")
    if name in ("status", "statuscode", "httpstatuscode"):
        return type(value) is int and 400 <= value < 600
    if name in ("error", "errors") or (call.writes and _FAILURES.fullmatch(name)):
        if type(value) is dict:
            value = value["code"] not in (0, 200, "0", "200", "", None) if "code" in value else any(value.values())
        return bool(value) and bare(str(value)[:20]) not in _ALL_WELL
    return False


def _shown(value: Any) -> str:
    return clipped(as_text(value), 500)
