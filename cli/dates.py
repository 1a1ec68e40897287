"""`DATE`: a moment as the user types it, in seconds since the epoch."""

import re
import time
from datetime import UTC, date, datetime

import click

_DAY = 86_400
_UNITS = {"h": 3_600, "d": _DAY, "w": 7 * _DAY}
_DAYS_AGO = {"today": 0, "yesterday": 1}


class Date(click.ParamType):  # type: ignore[type-arg]  # click 8.2 takes no parameter
    """An ISO date or time, `today`, `yesterday`, or an age such as `7d`. Days are UTC."""

    name = "date"

    def __init__(self, into_day: int = 0) -> None:
        self._into_day = into_day  # the seconds into a day that a day without a time stands for

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if age := re.fullmatch(r"([0-9]{1,6})([hdw])", value):
            return time.time() - int(age[1]) * _UNITS[age[2]]
        if value in _DAYS_AGO:
            return (time.time() // _DAY - _DAYS_AGO[value]) * _DAY + self._into_day
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            self.fail("give a date such as 2026-03-01, 2026-03-01T09:30, yesterday or 7d.")
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return seconds + self._into_day * _is_day(value)


def _is_day(value: str) -> bool:
    try:
        date.fromisoformat(value)
    except ValueError:
        return False
    return True


DATE = Date()
END_DATE = Date(_DAY)  # a day stands for its end, so that `--until` includes it
