"""Dates as Arrow counts them: in days from 1970."""

FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # 0001-01-01 and 9999-12-31
SECONDS_A_DAY = 86_400
MICROS_A_DAY = SECONDS_A_DAY * 1_000_000
