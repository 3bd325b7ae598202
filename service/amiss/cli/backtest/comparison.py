"""`--against`: how the pages of two backtests of the same records differ."""

import math
from collections import defaultdict
from collections.abc import Iterator

from amiss.records.times import iso_seconds
from amiss.usecases.replies import Document


def compare_pages(new: Document, old: Document) -> Document:
    """Two pages are the same one if they have alerts on one key at one time. Each is paired once at most."""
    new_pages, old_pages = ({each["id"]: each for each in side["incidents"] if each["page"]} for side in (new, old))
    old_spans = defaultdict(list)
    for incident, key, start, end in _spans(old, old_pages):
        old_spans[key].append((incident, start, end))
    overlapping = {
        (incident, other)
        for incident, key, start, end in _spans(new, new_pages)
        for other, other_start, other_end in old_spans.get(key, ())
        if start <= other_end and other_start <= end
    }
    moved, same = [], 0
    for incident, other in sorted(overlapping):
        if incident in new_pages and other in old_pages:
            page, earlier = new_pages.pop(incident), old_pages.pop(other)
            if page["paged_time"] == earlier["paged_time"]:
                same += 1
            else:
                moved.append(page | {"paged_time_before": earlier["paged_time"]})
    return {"added": list(new_pages.values()), "removed": list(old_pages.values()), "moved": moved, "same": same}


def _spans(outcome: Document, pages: dict[int, Document]) -> Iterator[tuple[int, str, float, float]]:
    """Of each alert that is in a page. The stream counts only where there is no key, so it may be renamed."""
    for alert in outcome["alerts"]:
        if alert["incident"] in pages:
            if alert["time"]:
                start, end = iso_seconds(alert["time"]), alert["closed_time"] and iso_seconds(alert["closed_time"])
            else:
                start, end = alert["index"], alert["closed_index"]
            yield alert["incident"], alert["key"] or alert["stream"], start, math.inf if end is None else end
