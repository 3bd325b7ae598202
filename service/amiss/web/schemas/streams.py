from marshmallow import Schema

from amiss.settings import CENTURY_SECONDS, LONGEST_WARM_UP, MOST_ALERT_AFTER
from amiss.web.schemas.common import (
    BlamedField,
    LearningOptions,
    Paging,
    RecordError,
    each_record,
    given,
    next_page,
    rate,
)
from amiss.web.schemas.fields import NAME, Either, Flag, Names, Number, Object, Option, Text, Whole, Word
from amiss.web.schemas.stream_fields import Duration, Entries, Labels, Moment, ReadOnly, Share, ShortText

_WAY = Word("", "both", "up", "down")
_CHANGE = Either("", Number(least=0), Share())
_UNIT = ShortText(longest=32)
MATCH = ShortText("The keys that it is for; `*` stands for any text.", longest=512)
_SOME_SECONDS, _ANY_SECONDS = Number(above=0, below=CENTURY_SECONDS), Number(least=0, below=CENTURY_SECONDS)


def _seconds(description: str) -> Duration:
    return Duration(description, _SOME_SECONDS)


def _limit(description: str) -> Either:
    return Either(description, Number(), Object(kind=Number()))


class _ForEachKey(Schema):
    direction = Either("The way that a change must go to alert.", _WAY, Object(kind=_WAY))
    min_change = Either(
        'The smallest change that alerts: in the caller\'s units, or a share of the expected value, as `"20%"`.',
        _CHANGE,
        Object(kind=_CHANGE),
    )
    sensitivity = Word("How readily alerts open; `medium` at first.", "low", "medium", "high")
    alert_after = Whole("An alert needs at least this many flags close together.", most=MOST_ALERT_AFTER)
    labels = Labels("Added to each alert, for routing.")
    page = Word(
        "Whether its alerts page; `auto` at first, which leaves it to their incident.", "auto", "always", "never"
    )
    unit = Either("How to write values: `seconds`, `bytes`, `ratio`, or any text.", _UNIT, Object(kind=_UNIT))
    annotations = Labels("Texts for each alert, such as `runbook_url`. `{key}` and `{LABEL}` in them are filled in.")
    ceiling = _limit("A value above this opens an alert, whatever has been learned. For a counter, it is a rate.")
    floor = _limit("A value below this opens an alert, whatever has been learned. For a counter, it is a rate.")
    outliers = Flag("With `peers`: alert on a key that stays unlike three or more live peers.")


class _Rule(_ForEachKey):
    match = MATCH
    type = Word("What a Prometheus or OTLP series is.", "counter", "gauge")


_TIME = Either("ISO 8601, or Unix seconds.", Number(least=0, below=1000 * CENTURY_SECONDS), ShortText(longest=64))
_REPEAT = Word("How it comes round again, by the stream's `timezone`.", "daily", "weekly", "monthly", "yearly")


class _Settings(_ForEachKey):
    key_field = Either("The field or fields that name the host or sensor.", Text(), Names())
    time_field = Text("The field with each record's time: ISO 8601, or Unix seconds or milliseconds.")
    fields = Names("The fields to learn. Unless given, the first batch settles them.", fewest=1)
    exclude = Names("Fields not to learn.")
    counters = Names("Fields that only rise. They are judged as rates.")
    model = Text("A trained model whose scores to use.", pattern=NAME)
    false_alarm_rate = rate("The share of normal records to flag; 0.001 at first.")
    warm_up = Whole(
        "The records that a key needs before it is judged; 200 at first. A quarter will do once they span seven weeks.",
        least=0,
        most=LONGEST_WARM_UP,
    )
    season = Either("A period in seconds, `auto` or `none`.", Word("", "auto", "none"), _seconds(""))
    learn = Flag("With false, the baselines are frozen.")
    silent_after = _seconds("Seconds without a record after which a key opens an alert.")
    expire_after = _seconds("Seconds without a record after which a key is forgotten.")
    timezone = ShortText("An IANA name. Days and weeks follow its clocks; `UTC` at first.", longest=64)
    adapt_after = _seconds("Seconds for which a change must last to become the new normal; a day at first.")
    rules = Entries("rules", "Settings for some keys. The first that matches a key holds.", _Rule().fields, "match")
    quiet = Entries(
        "quiet",
        "Times whose records are scored, but neither teach nor alert.",
        {"start": _TIME, "end": _TIME, "match": MATCH, "repeat": _REPEAT},
        "start",
        "end",
    )
    peers = Names("The key fields, or labels, in which like keys differ. A new key starts from its peers' baseline.")
    query = ShortText("PromQL to ask of the operator's Prometheus. Each series of the answer is a key.", longest=16_384)
    step = Duration("Seconds between two samples of `query`; 60 at first.", Whole(most=86_400))
    backfill = Duration("Seconds of `query`'s past to learn first; two weeks at first.", _ANY_SECONDS)
    scope = Text("Streams with one scope share incidents; `default` at first.", pattern=NAME)
    pages_per_week = Number(
        "With more incidents than this, only those that stand out from its past ones page; 7 at first.", above=0
    )
    warn_ahead = Duration(
        "Alert when a trend will reach a ceiling or floor within so many seconds; 3 days at first, and 0 for never.",
        _ANY_SECONDS,
    )


SETTINGS: dict[str, Option] = _Settings().load_fields


class StreamSettings(_Settings):
    """A setting that is left out keeps its value, and null puts it back to its default.

    What else a GET tells may be sent back too, and changes nothing.
    """

    name, records, keys, flagged, open_alerts, late, skipped, last_arrival, last_error, warnings, blind, timed = (
        ReadOnly() for _ in range(12)
    )


class VerdictBody(Schema):
    verdict = Word(
        "`noise`: its like no longer alerts. `real`: its like always does. `normal`: accept the present level.",
        "noise",
        "real",
        "normal",
    )


class FeedModes(Schema):
    history = Flag("Learn, and raise no alert.", default=False)
    learn = Flag("With false, judge and alert but teach nothing.", default=True)


class FeedOptions(FeedModes, LearningOptions):
    pass


class KeyOption(Schema):
    key = Text("The key; empty in a stream without `key_field`.", shortest=0)


class _Range(Schema):
    since = Moment("Nothing from before this time: ISO 8601, or Unix seconds.")
    until = Moment("Nothing from after this time.")


class KeyRange(KeyOption, _Range):
    pass


class KeyPaging(Paging):
    contains = Text("Only keys with this text in them, in either case.", shortest=0)
    state = Word("Only keys in this state.", "warming_up", "normal", "alerting", "silent")


class AlertPaging(Paging, KeyOption, _Range):
    state = Word("Only alerts in this state.", "open", "closed")
    severity = Word("Only alerts of this severity.", "warning", "critical")
    incident = Text("Only the alerts of this incident.")


class IncidentPaging(Paging):
    state = Word("Only incidents in this state.", "open", "closed")


class Stream(_Settings):
    """A stream's settings and counts."""

    name = given(str, "As in its address.")
    records = given(int, "Learned from or judged, and not late.")
    keys = given(int, "Those that it has now.")
    flagged = given(int, "Records that were flagged.")
    open_alerts = given(int, "Of any kind.")
    late = given(int, "Records that came late.")
    skipped = given(int, "Records and samples that could not be used.")
    last_arrival = given(str, "Of the latest record, by the server's clock.", nullable=True)
    last_error = given(str, "Why the latest of those was skipped.", nullable=True)
    warnings = given([str], "What has kept going wrong in the last quarter of an hour.")
    timed = given(bool, "Whether its records bring their own times. Otherwise they are dated by their arrival.")
    blind = given(
        str, "Why the stream cannot see, if so: its query fails, or all its records are skipped.", nullable=True
    )


class StreamList(Schema):
    streams = given([Stream])
    next = next_page()


class AlertField(BlamedField):
    rate = given(str, "For a counter, what its rate is per: `second` or `record`.", nullable=True)
    stuck = given(bool, "Whether it has stopped changing, perhaps inside its range.")
    ceiling = given(float, "The one that it passed, or is heading for.", always=False)
    floor = given(float, "The one that it passed, or is heading for.", always=False)
    reaches_at = given(str, "When its trend will reach that limit.", always=False)
    peers = given(
        int,
        "Of an `outlier`: how many it was compared with. `value` is its recent level, and `expected` theirs.",
        always=False,
    )
    stale_since = given(
        str,
        "In `current`, if the stream has long gone on without this key: its last record's time.",
        nullable=True,
        always=False,
    )


class Alert(Schema):
    id = given(str)
    state = given(str, "`open` or `closed`.")
    kind = given(str, "`anomaly`, `silence`, `limit`, `forecast` or `outlier`.")
    key = given(str)
    labels = given(dict, "Of a series, of the stream and of the key's rule.")
    severity = given(str, "`warning` or `critical`. It may rise, and never falls.")
    incident = given(str, "The id of its incident, which may span streams.")
    surprise = given(float, "How far out its farthest field was when it opened; the edge of its range is 1.")
    time = given(str, "Of the record that opened it.")
    opened_at = given(str, "By the server's clock.")
    raised_time = given(str, "If it opened as a warning: of the record that made it critical.", always=False)
    reaches_at = given(str, "Of a `forecast`: when the limit will be reached. It is kept up to date.", always=False)
    score = given(float, nullable=True)
    p_value = given(float, nullable=True)
    fields = given([AlertField], "The ten most surprising when it opened, in order.")
    current = given([AlertField], "While it is open: the fields as of the key's latest record.", nullable=True)
    verdict = given(str, "What a person said of it: `noise`, `real` or `normal`.", nullable=True)
    reason = given(
        str,
        "Why it closed: `recovered`, `adapted`, `superseded`, `forgotten`, `reconfigured`, `no_peers`, `noise` or "
        "`normal`.",
        nullable=True,
    )
    supersedes = given(str, "The id of the alert that it took over from.", nullable=True)
    superseded_by = given(str, "The id of the alert that took over from it.", nullable=True)
    ended_time = given(str, "Of the last anomalous record.", nullable=True)
    closed_time = given(str, "Of the record that closed it.", nullable=True)
    closed_at = given(str, "By the server's clock.", nullable=True)
    index = given(int, "In the reply to a batch, the record that opened or closed it.", always=False)


class AlertList(Schema):
    alerts = given([Alert], "Newest first.")
    next = next_page()


class AlertOfStream(Alert):
    stream = given(str)


class Incident(Schema):
    id = given(str)
    state = given(str, "`open` while any of its alerts is, and then `closed`.")
    scope = given(str)
    streams = given([str])
    title = given(str, "Its first suspect, in words.")
    page = given(bool, "Whether it is worth waking someone. Once true, it stays so.")
    why = given(str, "Why it pages, or why not.")
    time = given(str, "Of the record that opened its first alert.")
    paged_time = given(str, "Of the record that made it page.", nullable=True)
    closed_time = given(str, "Of the record that closed its last alert.", nullable=True)
    opened_at = given(str, "By the server's clock.", nullable=True)
    severity = given(str, "The worst of its alerts'.")
    alert_count = given(int)
    open_count = given(int)
    critical_count = given(int)
    verdict = given(str, "The last that was given to it as a whole.", nullable=True)
    merged_into = given(str, "Its `id`, if it was asked for by that of one that proved to be the same.", nullable=True)
    alerts = given([AlertOfStream], "Ten: the critical ones first, and then by surprise.")


class IncidentList(Schema):
    incidents = given([Incident], "Newest first.")
    next = next_page()


class Verdicts(Schema):
    """A record that is warming up, or is in `errors`, has null in each list."""

    scores = each_record(float, "Negative log-likelihoods, in nats.")
    flags = each_record(bool, "Whether the record is unusual at the stream's false-alarm rate.")
    p_values = each_record(float, "The chance that a normal record is as unusual.")
    warming_up = given(int)
    partial = given([int], "Records that were judged on some of the fields.")
    late = given([int], "Records that were scored, but neither taught nor alerted.")
    errors = given([RecordError], "The first thousand.")
    error_count = given(int)
    ignored_fields = given([str])
    warnings = given([str])
    alerts = given([Alert], "What opened or closed in this batch.")


class KeySummary(Schema):
    key = given(str)
    state = given(str, "`warming_up`, `normal`, `alerting` or `silent`.")
    records = given(int, "How many it has learned from.")
    last_time = given(str, "Of its last record; without `time_field`, when that arrived.", nullable=True)


class KeyList(Schema):
    keys = given([KeySummary], "In alphabetical order.")
    next = next_page()


class RecentRecord(Schema):
    """A record, or with `until` a bucket of records. The objects are by field name. Counters are given as rates."""

    time = given(str)
    until = given(str, "The end of a bucket.", always=False)
    score = given(float, nullable=True)
    flag = given(bool, nullable=True)
    values = given(dict, "A bucket has its means.")
    least = given(dict, "Of a bucket.", always=False)
    most = given(dict, "Of a bucket.", always=False)
    expected = given(dict)
    low = given(dict)
    high = given(dict)


class Key(KeySummary):
    fields = given([str])
    rates = given(dict, "For each field that is judged as a rate, what that is per: `second` or `record`.")
    recent = given([RecentRecord], "Oldest first. Buckets and alerts' own records, and then the latest records.")
    open_alerts = given([Alert])


class AlertDetail(Alert):
    records = given([RecentRecord], "Its key's, from before it opened to after it closed, thinned if long.")
