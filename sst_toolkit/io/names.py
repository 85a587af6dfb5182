"""Names of classes and columns, however people spell them."""

import re


def name_key(name: str) -> str:
    """What two spellings of a class or column name share: `Very_Negative` and `very negative` are one."""
    return re.sub(r"(?<=\w)[\s_,-]+(?=[^\W\d])|\s", "", name.strip().casefold())
