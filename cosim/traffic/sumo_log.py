"""What SUMO's warnings say of lost or changed traffic, in one line."""

import re
from collections import Counter
from collections.abc import Iterable

KINDS_QUOTED = 3
_PARTICULARS = re.compile(r"'[^']*'|-?\d[\d.:]*")  # ids and figures
_OF_TRAFFIC = re.compile(r"(?i)vehicle|flow|route|routing|trip|taxi|calibrator|no connection between|stop at|vtype")
_HARMLESS = re.compile(
    r"(?i)emergency braking|ends teleporting|may cause|should be higher|deprecated|SSM|detector|undefined end"
    r"|^(Teleporting |Removing )?(person|pedestrian|container)"
)
_LOSS = re.compile(r"(?i)remov|ignoring|discard|no instances|no (valid )?route|not be able to depart|beyond arrival")


def traffic_changes(log: Iterable[bytes]) -> str:
    """Quote the first warning of each of the main kinds, losses first. Return "" if none concerns the traffic."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    for line in log:
        if line.startswith(b"Warning: "):
            text = line.decode(errors="replace").removeprefix("Warning: ").strip()
            kind = _PARTICULARS.sub("", text)
            counts[kind] += 1
            first.setdefault(kind, text)
    kinds = [kind for kind in counts if _OF_TRAFFIC.search(kind) and not _HARMLESS.search(kind)]
    kinds.sort(key=lambda kind: (not _LOSS.search(kind), -counts[kind]))
    quotes = [
        f'"{first[kind][:200]}"' + (f" and {counts[kind] - 1:,} like it" if counts[kind] > 1 else "")
        for kind in kinds[:KINDS_QUOTED]
    ]
    if others := sum(counts[kind] for kind in kinds[KINDS_QUOTED:]):
        quotes.append(f"{others:,} of other kinds")
    return "; ".join(quotes)
