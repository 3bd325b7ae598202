"""`ETag` and its conditions, by which two people's edits of a stream's settings cannot overwrite each other."""

from werkzeug.http import parse_etags

from amiss.usecases.replies import Document
from amiss.usecases.streams.managing import Condition
from amiss.web.endpoints import Call
from amiss.web.reply import Reply, json_reply

IF_MATCH = {"If-Match": "The `ETag` of an earlier reply. If the settings have changed since, the reply is a 412."}
IF_NONE_MATCH = {"If-None-Match": "With `*`, the reply is a 412 if the stream is already there."}


def tagged(document: Document, etag: str, status: int = 200) -> Reply:
    reply = json_reply(document, status)
    # The tag stands for the settings alone, so a cache must not take it to mean that the counts are the same.
    reply.headers += [("ETag", f'"{etag}"'), ("Cache-Control", "no-store")]
    return reply


def condition_of(call: Call) -> Condition:
    return Condition(*(_tags(call.environ.get(header)) for header in ("HTTP_IF_MATCH", "HTTP_IF_NONE_MATCH")))


def _tags(header: str | None) -> list[str] | None:
    if header is None:
        return None
    tags = parse_etags(header)
    # A proxy that compresses replies marks their tags as weak.
    return ["*"] if tags.star_tag else list(tags.as_set(include_weak=True))
