"""What is kept of each field of each key, as two arrays of (k, d, parts). Zeros are a field with no records.

Keys are compared by their means over the same five minutes, called a slot. Ages are in slots too.
"""

import numpy as np

SLOT_SECONDS = 300
KEPT_SLOTS = 8
"""So a key's records may come this many slots before or after those of its peers."""
AGES = np.array([1, 2, 3, 4, 6, 9, 14, 22, 36, 60, 108, 288])
"""Where each span of a key's first day ends."""

HELD, BIRTH, COUNT, NUMBER, MEAN = range(5)
"""The parts of `slots`, which depend on the key's own records alone. The last two repeat, the newest slot first."""
SLOTS_SIZE = NUMBER + 2 * KEPT_SLOTS

IS_UNLIKE, VALUE, CENTRE, LOW, HIGH, PEER_COUNT, OFFSET, STRIKES, JUDGED, SUPPRESSED = range(10)
"""The parts of `standing`, which depend on the peers too, and change only while a key is young or unlike them."""
SHOWN_SIZE = STRIKES
WARM_FROM, WARMING_LOW, WARMING_HIGH, YOUTH = range(10, 14)
"""From YOUTH on, for each of `AGES`: its offset from older peers then, or 0 if that is unknown."""
STANDING_SIZE = YOUTH + len(AGES)

LARGEST = 1e37
"""Single precision holds no more."""
