"""The ways in which people write numbers and dates, as RE2 patterns."""

GAPS = " '\u2019\u00a0\u202f"  # between thousands

_SIGN, _EXPONENT, _GAP = "[-+]?", "([eE][-+]?[0-9]+)?", f"[{GAPS}]"
_GROUP, _LEAD = "[0-9]{3}", "[1-9][0-9]{0,2}"
_DAY, _YEAR, _MONTH = "[0-9]{1,2}", "[0-9]{4}", "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_PAST_12, _CLOCK = "(1[3-9]|[23][0-9])", "([ T:,]+[0-9]{1,2}:[0-9:.]+( ?[AaPp][Mm])?)?"

# A text's spelling is the first of these that matches all of it; failing that it is a "word".
NUMBER_SPELLINGS = {
    "code": r"0[0-9]+(\.[0-9]+)?",
    "long": rf"{_SIGN}[0-9]{{16,}}(\.0+)?",
    "whole": f"{_SIGN}[0-9]+",
    "point_or_thousands": rf"{_SIGN}{_LEAD}\.{_GROUP}",
    "comma_or_thousands": f"{_SIGN}{_LEAD},{_GROUP}",
    "point_zero": rf"{_SIGN}[0-9]{{1,15}}\.0*",
    "point": rf"{_SIGN}([0-9]+\.[0-9]*|\.[0-9]+){_EXPONENT}",
    "comma": f"{_SIGN}[0-9]*,[0-9]+{_EXPONENT}",
    "markless": f"{_SIGN}([0-9]+{_EXPONENT}|(?i:nan|inf|infinity))",
    "grouped": f"{_SIGN}{_LEAD}({_GAP}{_GROUP})+",
    "grouped_point": rf"{_SIGN}{_LEAD}((,|{_GAP}){_GROUP})+(\.[0-9]*)?",
    "grouped_comma": rf"{_SIGN}{_LEAD}((\.|{_GAP}){_GROUP})+(,[0-9]*)?",
}
DATE_SPELLINGS = {
    "iso_day": f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}",
    "iso_time": f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}[ T][0-9]{{2}}:[0-9:.]+",
    "iso_zoned": f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}[ T][0-9]{{2}}:[0-9:.]+ ?(Z|UTC|GMT|[-+][0-9]{{2}}(:?[0-9]{{2}})?)",
    "year_first": f"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}{_CLOCK}",
    "day_first": f"{_PAST_12}[-/.]{_DAY}[-/.]{_YEAR}{_CLOCK}",
    "month_first": f"{_DAY}[-/.]{_PAST_12}[-/.]{_YEAR}{_CLOCK}",
    "same_both_ways": "(" + "|".join(f"0?{n}[-/.]0?{n}" for n in range(1, 13)) + f")[-/.]{_YEAR}{_CLOCK}",
    "either_first": f"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}{_CLOCK}",
    "day_month_name": f"{_DAY}[-/. ]*{_MONTH}[a-zA-Z]*[-/., ]*{_YEAR}{_CLOCK}",
    "month_name_day": f"{_MONTH}[a-zA-Z]*[-/. ]+{_DAY}[-/., ]+{_YEAR}{_CLOCK}",
    "short_year": f"{_DAY}([-/.]{_DAY}[-/.]|[-/ ]?{_MONTH}[-/ ]?)[0-9]{{2}}{_CLOCK}",
}
SPELLINGS = {**NUMBER_SPELLINGS, **DATE_SPELLINGS, "boolean": "(?i:true|false)"}
# The census names more: "formatted" fits date_format, and "compact" is a date of digits alone (20200131).
# Among ids, "r_integer" is exact (1e+05) and "rounded" has lost digits (1.23457E+15).
ROUNDED = r"[1-9]([.,][0-9]+)?[eE]\+[0-9]{2}"
NUMBERS = {*NUMBER_SPELLINGS, "compact"}
DATES = {*DATE_SPELLINGS, "formatted"}

WITH_POINT = {"point", "point_zero", "grouped_point"}
WITH_COMMA = {"comma", "grouped_comma"}
WHOLE = {"whole", "compact", "code", "point_zero"}

# For text whose separators have all become single spaces.
DAY_FORMATS = {
    "year_first": ["%Y %m %d"],
    "day_month_name": ["%d%b%Y", "%d %b %Y", "%d %B %Y", "%d%B%Y"],
    "month_name_day": ["%b %d %Y", "%B %d %Y"],
}
CLOCK_FORMATS = [" %H %M", " %H %M %S", " %H %M %S %f", " %I %M %p", " %I %M %S %p", " %I %M%p", " %I %M %S%p"]
