"""A reader for each format of input."""

from bigcooc.corpus.readers.base import Reader, Source
from bigcooc.registry import READERS


def reader_for(source: Source, text_field: str) -> Reader:
    return READERS[source.format](source, text_field)
