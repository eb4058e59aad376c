"""Which values no report shows, because they may stand for a person, an account or a device.

The values decide, and a column's name only adds to the doubt. A label withheld costs a chart, and one shown cannot
be taken back, so every bar is low. All are checked on the columns of tests/test_privacy.py.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from reportgen.arrays import Array
from reportgen.information.identifiers import FEWEST_LEVELS, ID_NAME, POSTCODE, name_words
from reportgen.information.personal_names import NAMES
from reportgen.tables.variables import DUMMY_NAME, Values

# One such value is enough, wherever it stands in the text.
UNMISTAKABLE = re.compile(
    r"""[^\s@]@[^\W\d][\w-]*\.[^\W\d]|[^\s@]@\d+\.(com|net)  # an e-mail address
    | ://|(?<![a-z])www\.
    | (?<![\d.])\d{1,3}(\.\d{1,3}){3}(?![\d.]) | ([0-9a-f]{1,4}:){4} | [0-9a-f]:: | ([0-9a-f]{2}-){5}  # IP or MAC
    | [0-9a-f]{8}-[0-9a-f]{4}- | (?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{16}  # a UUID or a hash
    | (?<![a-z0-9])[a-z]{2}\d\d(\ ?[a-z0-9]{4})(\ ?\d{4}){2}  # an IBAN
    | \+\d([ ().-]{0,2}\d){8} | (?<!\d)\d{3}[ ).-]{1,2}\d{3}[ .-]\d{4}(?!\d)  # a telephone number
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Labels that hold digits and still name nobody.
AMOUNT = r"[$€£¥]?-?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[+-]\d+)?[km%]?|inf)"
BAND = re.compile(rf"\D*?({AMOUNT}) ?(?:-|–|to|and|\.\.|, ) ?({AMOUNT})\D*", re.IGNORECASE)
ORDINARY = re.compile(
    rf"""(\D*[<>≤≥$€£¥]=?|under|over|up\ to|less\ than|more\ than|below|above)\ ?{AMOUNT}\D*
    | {AMOUNT}(\+|\ ?(or|and)\ \D+|\ ?(mg|kg|g|km|m|cc|ml|l|[kmgt]b|mbps|mah|k?w|h|min|days?|weeks?|months?|years?))
    | -?[1-9]?\d\d?(\.\d+)? | \d{{1,2}}00+ | [a-z]\d\d?
    | (\D{{0,10}}|[qh]\d\W?)(19|20)\d\d(\W?[qhwm]?\d\d?|[-/](19|20)\d\d|[-/.]\d\d?[-/.]\d\d?([ t][\d:]+)?)?
    | \d\d?[-/.]\d\d?[-/.]\d{{2,4}} | \d\d?:\d\d(:\d\d)?(-\d\d?:\d\d)?
    | (week|wk|day|month|hour|age|year|grade|level|size|band|tier|class|type|zone|region|group|cat)\D{{0,6}}\d\d?
    """,
    re.IGNORECASE | re.VERBOSE,
)
HANDLE = re.compile(
    r"@\w+|[\w-]+(\.[\w-]+)*\.(com|org|net|io|edu|gov|[a-z]{2})(/.*)?|(/[\w.-]+){2,}/?|[A-Za-z]:\\.*|\d+\w? \D+ "
    r"(?i:st|street|rd|road|ave|avenue|lane|ln|drive|dr|way|close|blvd)\b.*"
)
TITLED = re.compile(
    r"(?:.*, )?(?:Mrs?|Ms|Miss|Dr|Prof|Herr|Frau|Mme)\.? \w\w.*|(?:[^\W\d]\. ?){1,2}[^\W\d]{3,}"
    r"|[^\W\d]{3,},? (?:\w\. ?){1,2}"
    r"|\w+(?:ов|ев|ин|ск(?:ий|ая))а? \w+.*|.*(?:ович|евич|овна|евна)"
    r"|[王李张張刘劉陈陳杨黄赵吴周徐孙朱胡郭何林김이박최정]\w{1,2}|(?:佐藤|鈴木|高橋|田中|伊藤|渡辺|中村|小林|加藤).{1,4}"
)
# Words of job titles, products and places.
THING = re.compile(
    r"\w{3,}(ist|ian|ive|ing|tion|ment|ics|ant|tor|ger|eer|per|ity|ness|ware|ies|ces|yst|ual|cal|ium)|sales|new|old"
    r"|(north|south|east|west)\w*|central|upper|lower|san|los|las|city|park|county|plan|card|store|home|basic|plus|pro"
)
PERSON_COLUMN = re.compile(
    r"^name$|\b(surname|username|login|фио|фамилия|имя)$|\b(first|last|full|given|family|middle|user) name$"
    r"|\b(customer|client|patient|employee|user|member|owner|agent|manager|rep|doctor|physician|driver|author|person"
    r"|salesperson|contact|holder|assignee|teacher|student|advis[eo]r|officer|underwriter|operator|by|клиент|менеджер)"
    r"( name)?$"
)
NUMBER_COLUMN = re.compile(
    r"\b(account|acct|phone|telephone|tel|mobile|msisdn|iban|ssn|passport|card|pin|no|nr|num|number|ref|code"
    r"|customer|client|patient|employee|user|member|policy)$"
)
SOME, MOST, NEARLY_ALL = 0.25, 0.5, 0.8  # of the distinct values
FEWEST_PEOPLE = 8  # with fewer values, two capitalised words are more likely a product or a place
LONG_NUMBER, CLOSE_TOGETHER = 10**5, 0.1  # the second is their range, as a part of the least of them
INSPECTED_LEVELS = 2000


def private_variables(values: list[Values], identifiers: Collection[int], entity_column: str | None) -> set[int]:
    return {i for i, one in enumerate(values) if i in identifiers or one.name == entity_column or is_private(one)}


def is_private(values: Values) -> bool:
    name = name_words(values.name)
    if ID_NAME.search(name):
        return True
    if values.ordered:
        return values.variable.kind == "number" and _number_accounts(values, name)
    if len(values.variable.columns) > 1:
        return _identify(_one_hot_labels(values.variable.columns), name)
    commonest = values.levels[np.argsort(-values.counts, kind="stable")[:INSPECTED_LEVELS]]
    return _identify([re.sub(r"\.0$", "", str(level).strip()) for level in commonest], name)


def is_unmistakable(text: str) -> bool:
    return bool(UNMISTAKABLE.search(text))


def _one_hot_labels(columns: Sequence[str]) -> list[str]:
    ends = [separator.end() for separator in DUMMY_NAME.finditer(columns[0])]
    start = max((end for end in ends if all(name.startswith(columns[0][:end]) for name in columns)), default=0)
    return [name if is_unmistakable(name) else re.sub(r"\.0$", "", name[start:]) for name in columns]


def _identify(labels: list[str], name: str) -> bool:
    if not labels:
        return False
    if any(map(is_unmistakable, labels)):
        return True
    labels = [label[:200] for label in labels]
    coded = [label for label in labels if not _is_ordinary(label)]
    digits = np.array([sum(map(str.isdigit, label)) for label in coded], dtype=int)
    is_many = len(labels) >= FEWEST_LEVELS
    is_serial = is_many or PERSON_COLUMN.search(name) or NUMBER_COLUMN.search(name)
    return bool(
        (digits >= 7).any()
        or (digits >= 3).sum() > MOST * len(labels)
        or (digits >= 5).sum() > SOME * len(labels)
        or (is_serial and (digits >= 1).sum() > MOST * len(labels))
        or sum(bool(HANDLE.fullmatch(label) or re.fullmatch(POSTCODE, label)) for label in coded) > SOME * len(labels)
        or (is_many and np.mean([_is_random(label) for label in labels]) > MOST)
        or _name_people(labels, name)
    )


def _is_ordinary(label: str) -> bool:
    """A grade, a date, an amount or a band of amounts."""
    if band := BAND.fullmatch(label):
        ends = [re.sub(r"[^\d.]", "", end) for end in band.groups()]
        # A band ends in round numbers, where a telephone number does not.
        if all("." in end or len(end.rstrip("0").rstrip("9")) <= 2 or re.match(r"0*\d\d0+1$", end) for end in ends):
            return not any(re.match(r"0\d\d", end) for end in ends)
    return bool(ORDINARY.fullmatch(label))


def _is_random(label: str) -> bool:
    return len(label) >= 8 and label.isalnum() and len(re.findall(r"[a-z][A-Z]|[A-Z]{2}[a-z]", label)) >= len(label) / 4


def _name_people(labels: list[str], name: str) -> bool:
    words = [_plain_words(label) for label in labels]
    several = np.array([2 <= len(parts) <= 5 for parts in words])
    known = np.array([not NAMES.isdisjoint(parts) for parts in words])
    titled = np.array([bool(TITLED.fullmatch(label)) for label in labels])
    full_names = np.array([_looks_like_a_full_name(label) for label in labels])
    if PERSON_COLUMN.search(name) and (len(labels) >= FEWEST_PEOPLE or known.any() or full_names.mean() > MOST):
        return True
    return bool(
        ((known & several) | titled).mean() >= SOME
        or known.mean() >= (SOME if len(labels) >= FEWEST_PEOPLE else MOST)
        or (len(labels) >= FEWEST_PEOPLE and full_names.mean() > NEARLY_ALL)
    )


def _plain_words(label: str) -> list[str]:
    letters = "".join(c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    return [word for word in name_words(letters).split() if word.isalpha()]


def _looks_like_a_full_name(label: str) -> bool:
    parts = re.split(r",? |_", label)
    is_words = all(re.fullmatch(r"[^\W\d]+([-'’][^\W\d]+)*\.?", part) for part in parts)
    is_name = is_words and 2 <= len(parts) <= 4 and parts[0][0].isupper() and parts[-1][0].isupper()
    return is_name and not any(THING.fullmatch(part.lower()) for part in parts)


def _number_accounts(values: Values, name: str) -> bool:
    """Measured amounts differ in length and seldom repeat unless they are round. Numbers that were handed out do."""
    if not len(values.levels) or not values.is_whole:
        return False
    # A few may be 0 or -1, for none.
    numbers = values.levels[values.levels >= 1000]
    if len(numbers) < max(2, MOST * len(values.levels)) or np.mean(numbers % 100 == 0) > MOST or _are_dates(numbers):
        return False
    if NUMBER_COLUMN.search(name):
        return True
    if np.median(numbers) >= LONG_NUMBER / 10 and np.ptp(numbers) < CLOSE_TOGETHER * numbers[0]:
        return True
    lengths = np.log10(numbers).astype(int)
    repeat = len(values.levels) < SOME * np.count_nonzero(values.codes >= 0)
    return bool(np.median(numbers) >= LONG_NUMBER and repeat and np.bincount(lengths).max() >= 0.75 * len(numbers))


def _are_dates(numbers: Array) -> bool:
    """Years, or months or days written as 202403 or 20240331."""
    written = (f"{number:.0f}" for number in numbers[:INSPECTED_LEVELS])
    return all(re.fullmatch(r"(18|19|20)\d\d((0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?)?", text) for text in written)
