"""Every fault is answered as {"error": cause}."""

from collections.abc import Callable
from typing import TypeVar

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hert.errors import HertError
from hert.running.workers import Failure, Workers
from hert.search.finding.photos import BadPhoto
from hert.search.given import Refused

R = TypeVar("R")


def busy(cause: str) -> HTTPException:
    return HTTPException(503, f"{cause}: try again shortly", {"Retry-After": "5"})


def in_worker(workers: Workers, work: Callable[[], R]) -> R:
    """A worker can be stopped, and if it crashes or runs out of memory, that costs one answer."""
    result = workers.call(_result_or_failure, work)
    if isinstance(result, Failure):
        raise HTTPException(503, result.cause)
    return result


def _result_or_failure(work: Callable[[], R]) -> R | Failure:
    try:
        return work()
    except HertError as error:  # which a worker would take for a fault in the code
        return Failure(str(error))


def error_response(error: Exception) -> JSONResponse:
    headers = None
    match error:
        case HTTPException():
            status, cause, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            status, cause = 400, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        case Refused():
            status, cause = 503 if error.of_machine else 422, error.cause
        case BadPhoto():
            status, cause = 422, str(error)
        case HertError():
            status, cause = 400, str(error)
        case ClientDisconnect():
            status, cause = 400, "the upload broke off"
        case OSError():
            status, cause = 503, f"a fault of the server's machine: {error.strerror}"
        case _:
            status, cause = 500, "a fault in the server, which its log describes"
    return JSONResponse({"error": cause}, status, headers)


def answer_errors_in_json(app: FastAPI) -> None:
    async def respond(_: Request, error: Exception) -> JSONResponse:
        return error_response(error)

    # Starlette logs only those errors that reach the handler of Exception itself.
    for kind in (HTTPException, RequestValidationError, HertError, ClientDisconnect, OSError, Exception):
        app.add_exception_handler(kind, respond)
