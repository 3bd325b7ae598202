"""What people's verdicts on past alerts say of an episode. Of two that apply, the later holds."""

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import compiled
from amiss.maths.detector.state import VERDICTS, Verdicts

NO_OPINION, SUPPRESSED, CONFIRMED, UNLIKE_NOISE = range(4)


@compiled
def opinion(verdicts: Verdicts, change: float, onset: float, time: float, step: float) -> int:
    """On an episode since `onset` that is now `change` from its baseline, in the caller's units."""
    found = NO_OPINION
    for place in range(VERDICTS):
        if not verdicts.sizes[place]:
            break
        times, duration = change / verdicts.sizes[place], verdicts.durations[place]
        if verdicts.is_real[place]:
            if times >= tuning.CONFIRMED_SIZE:
                return CONFIRMED
        elif times >= tuning.UNSUPPRESSED_SIZE:
            found = UNLIKE_NOISE
        elif 0 < times <= tuning.SUPPRESSED_SIZE:
            is_the_same = onset <= verdicts.starts[place] + duration
            if is_the_same or time - onset <= tuning.SUPPRESSED_DURATION * duration + 3 * step:
                return SUPPRESSED
    return found


def remember(verdicts: Verdicts, start: float, duration: float, size: float, is_real: bool) -> None:
    """Replaces any earlier verdict on the alert that began at `start`. With a `size` of 0, it only forgets that."""
    columns = verdicts.sizes, verdicts.durations, verdicts.starts, verdicts.is_real
    held = [(size, duration, start, is_real), *(each for each in zip(*columns, strict=True) if each[2] != start)]
    held = [each for each in held if each[0]]
    if (
        len(held) > VERDICTS
    ):  # The oldest of the commoner kind goes, so that much noise does not push out what was real.
        commoner = sum(each[3] for each in held) > VERDICTS / 2
        del held[max(place for place, each in enumerate(held) if each[3] == commoner)]
    for place, column in enumerate(columns):
        column[:] = [each[place] for each in held] + [0] * (VERDICTS - len(held))
