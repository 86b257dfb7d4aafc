"""CSV that a spreadsheet shows as it is, and never runs."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain

from fastapi.responses import StreamingResponse

# Where Excel's separator is the semicolon, a cell also begins after one, whatever the quotes.
_CELL_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*(\S))")


def download(name: str, titles: Sequence[str], batches: Iterable[Iterable[Sequence[object]]]) -> StreamingResponse:
    content = chain(["\N{BYTE ORDER MARK}"], _lines(chain([[titles]], batches)))  # Excel needs it to read UTF-8
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(content, media_type="text/csv", headers=headers)


def _lines(batches: Iterable[Iterable[Sequence[object]]]) -> Iterator[str]:
    for batch in batches:
        text = StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_as_text, row) for row in batch)
        yield text.getvalue()


def _as_text(value: object) -> str:
    def mark(start: re.Match[str]) -> str:
        return "'" if unicodedata.normalize("NFKC", start[1])[0] in "=+-@" else ""

    return "" if value is None else _CELL_START.sub(mark, str(value))
