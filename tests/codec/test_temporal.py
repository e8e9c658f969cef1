from datetime import date, datetime, time

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrate.codec.encoding import FieldEncoder
from migrate.codec.formatting import format_values
from migrate.layout.records import Protocol
from tests.support.fields import Damaged, field, read, write


@pytest.mark.parametrize(("form", "text"), [("*EUR", "07.03.2019"), ("*USA", "03/07/2019"), ("*JUL", "19/066")])
def test_case_15_date_formats(form, text):
    assert read(field(f"date({form})"), [text.encode("cp037")], "37") == [date(2019, 3, 7)]


def test_century_dates():
    stored = [b"0980704", b"1240229", b"1230229", b"0000000", b"       ", b"12402 9"]
    expected = [date(1998, 7, 4), date(2024, 2, 29), Damaged("possible"), None, None, Damaged("not a valid")]
    assert read(field("date(CYYMMDD)"), stored) == expected


@pytest.mark.parametrize("text", ["2023-13-01", "2023-00-10", "2023-04-31", "1900-02-29", "0000-01-01", "2023/01/01"])
def test_impossible_dates_are_damaged(text):
    assert read(field("date(YYYY-MM-DD)"), [text.encode()]) == [Damaged()]


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["YYYYMMDD", "YYYYDDD"])
def test_every_day_agrees_with_numpy(pattern):
    days = np.arange("0001-01-01", "10000-01-01", dtype="datetime64[D]")
    years, months = days.astype("datetime64[Y]"), days.astype("datetime64[M]")
    expected = (years.astype(int) + 1970) * 1000 + (days - years).astype(int) + 1
    if pattern == "YYYYMMDD":
        expected = expected // 1000 * 10_000 + (months.astype(int) % 12 + 1) * 100 + (days - months).astype(int) + 1
    day = field(f"date({pattern})")
    out = np.zeros((len(days), day.end), np.uint8)
    assert not FieldEncoder(day, Protocol((), "ascii")).write(pa.array(days), out)
    assert ((out[:, day.offset :] - 48) @ 10 ** np.arange(day.width)[::-1] == expected).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spelling", "form", "moments"),
    [
        ("date(DD/MM/YYYY)", "%d/%m/%Y", st.dates(date(1000, 1, 1))),
        ("date(yymmdd)", "%y%m%d", st.dates(date(1940, 1, 1), date(2039, 12, 31))),
        ("date(CYYDDD)", "1%y%j", st.dates(date(2000, 1, 1), date(2099, 12, 31))),
        ("date(CCYYMM)", "%Y%m", st.dates(date(1000, 1, 1)).map(lambda day: day.replace(day=1))),
        ("time(HHMMSS)", "%H%M%S", st.times().map(lambda moment: moment.replace(microsecond=0))),
        ("time(*USA)", "%I:%M %p", st.times().map(lambda moment: moment.replace(second=0, microsecond=0))),
        ("time(hh:mm:ss.fffffffff)", "%H:%M:%S.%f000", st.times()),
        ("timestamp(*ISO)", "%Y-%m-%d-%H.%M.%S.%f", st.datetimes(datetime(1000, 1, 1))),
        ("timestamp(YYYY-MM-DDTHH:MI:SS.NNNNNN)", "%Y-%m-%dT%H:%M:%S.%f", st.datetimes(datetime(1000, 1, 1))),
    ],
)
@given(data=st.data())
def test_round_trips(spelling, form, moments, data):
    values = data.draw(st.lists(moments, min_size=2, max_size=6))
    stored = [value.strftime(form).encode("cp037") for value in values]
    assert write(field(spelling), pa.array(values)[1:], "37") == stored[1:]
    assert write(field(spelling), [value.isoformat() for value in values], "37") == stored
    assert read(field(spelling), stored, "37") == values


def test_a_short_year_must_be_inside_its_window():
    days = [date(1939, 12, 31), date(2040, 1, 1)]
    assert write(field("date(YYMMDD)"), days) == ["is outside the years 1940 to 2039 of date(YYMMDD)"] * 2
    assert write(field("date(YYMMDD)", window=1920), days[:1]) == [b"391231"]
    assert read(field("date(YYMMDD)", window=1920), [b"391231", b"190101"]) == [days[0], date(2019, 1, 1)]


def test_years_that_python_lacks_do_not_fit():
    days = pa.array([-(2**31), -719_163, 2_932_897, 2**31 - 1], pa.int32()).cast(pa.date32())
    assert write(field("date(YYYYMMDD)"), days) == ["is outside the years 1 to 9999 of date(YYYYMMDD)"] * 4


def test_no_part_of_a_moment_is_dropped():
    moments = [datetime(1960, 5, 1), datetime(1960, 5, 1, 0, 0, 0, 1)]
    assert write(field("date(YYYYMMDD)"), moments) == [b"19600501", "is more precise than date(YYYYMMDD)"]
    assert write(field("date(YYYYMM)"), [date(2020, 1, 2)]) == ["is more precise than date(YYYYMM)"]
    assert write(field("time(hhmm)"), [time(1, 2, 3)]) == ["is more precise than time(hhmm)"]
    milliseconds = field("time(hhmmssfff)")
    assert write(milliseconds, [time(1, 2, 3, 4000), time(1, 2, 3, 4500)]) == [
        b"010203004",
        "is more precise than time(hhmmssfff)",
    ]
    assert write(field("timestamp(YYYYMMDDhhmm)"), [date(2020, 1, 2)]) == [b"202001020000"]
    assert read(field("time(hhmmssfffffff)"), [b"0102030000001"]) == [Damaged("microsecond")]


def test_hour_24():
    stored = [b"2021-12-31-24.00.00.000000", b"9999-12-31-24.00.00.000000", b"2021-12-31-24.00.01.000000"]
    assert read(field("timestamp(*ISO)"), stored) == [datetime(2022, 1, 1), Damaged("24:00"), Damaged("possible")]
    assert read(field("time(hhmmss)"), [b"240000", b"000000", b"006000"]) == [Damaged("24:00"), time(0), Damaged()]


def test_text_must_be_iso():
    written = write(
        field("date(YYYYMMDD)"), [" 2024-02-29 ", "2023-02-29", "20240229", "01/02/2024", "2024-2-9", "é" * 40]
    )
    assert written == [b"20240229", "is not a possible date", *["is not a date in ISO form"] * 4]


def test_an_empty_date_keeps_its_separators():
    for empty, stored in (("zeros", b"00/00/0000"), ("blanks", b" " * 10)):
        day = field("date(DD/MM/YYYY)", empty=empty)
        assert write(day, [None, date(2020, 1, 2)]) == [stored, b"02/01/2020"]
        assert write(day, [""]) == [stored]
        assert read(day, [stored]) == [None]


def test_the_midnight_that_ends_a_day_is_quoted_as_a_time():
    times = pa.array([86_400_000_000, 1_000_000, None]).view(pa.time64("us"))
    assert format_values(times) == ["24:00:00.000000", "00:00:01.000000", ""]
