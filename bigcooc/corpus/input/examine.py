"""Looking at files, on a worker: their format, encoding and style. They are hashed too."""

import pickle
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from bigcooc.corpus.input.checksums import checked_snapshot
from bigcooc.corpus.input.damage import Damage
from bigcooc.corpus.input.listing import File
from bigcooc.corpus.input.partitions import check_ending, is_divisible, text_of, whole_chunks
from bigcooc.corpus.input.readers import reader_for, reader_named
from bigcooc.corpus.input.readers.base import Member, Reader, Source
from bigcooc.corpus.input.styles import Guess, StyleJudge, chinese_sample, has_clauses
from bigcooc.errors import BigcoocError
from bigcooc.registry import READERS, TEXT
from bigcooc.settings import IngestSettings, Style
from bigcooc.store import archives, unpack
from bigcooc.store.decoding import Decoded, decode_start
from bigcooc.store.snapshot import Snapshot, changed, checksums_of
from bigcooc.store.unpack import Fetched, Readable

SMALL_FILE = 1 << 20  # bytes, up to which a file is fetched whole
HASHED_AT_ONCE = 32 << 20  # bytes. Several tasks share the hashing of a larger file.
NOT_TEXT, DOUBTFUL = "files that are not text", "files of doubtful encoding"
_HEAD_BYTES = 1 << 16
_SHORT_FILE = 1000  # bytes
_NAMED_FORMATS = {TEXT, "json", "conllu", "word-a-line", "csv", "tsv"}  # need not look the part
# Text whose markup would pass for words, what it is, and what to keep of it.
_UNREAD = {
    r"[0-9]+\s+[0-9:,.]+ --> |WEBVTT": "subtitles (SRT or WebVTT): remove the numbers and times",
    r"\[Script Info\]": "subtitles (ASS): keep only the text of the dialogue",
    r"\[?(?:pair)?[(\[]u?'[^'\n]+', ?u?'[A-Za-z0-9]+'[)\]]": "printed pairs: save them as word/tag",
}
_ONE_PLAIN_LINE = re.compile(r"[^\0-\x7f][^\r\n]*+\s*")
_UNREAD_START = re.compile(rf"\s*(?:{'|'.join(f'({form})' for form in _UNREAD)})")


class Way(NamedTuple):
    """How a file is read. These are fields of its `Source`."""

    format: str
    style: Style | None
    compression: str | None
    encoding: str | None
    ending: bytes
    declared: tuple[str, ...]
    separator: str


class Run(NamedTuple):
    """Files in a row that are alike."""

    way: Way
    sure: bool  # of the style
    weak: bool  # the evidence, so that the style of nearly all other files is the better guide
    archive: Snapshot | None
    members: list[Member]


@dataclass
class Findings:
    runs: list[Run] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    damage: Damage = field(default_factory=Damage)
    remarks: Counter[str] = field(default_factory=Counter)  # how many files each applies to
    examples: dict[str, str] = field(default_factory=dict)  # the first of those

    def remark(self, remark: str, example: str) -> None:
        self.remarks[remark] += 1
        self.examples.setdefault(remark, example)


class Batch:
    """One task's files. They and the findings travel as bytes: as records, Dask would search them
    for futures one by one, and they would be unpickled at each stop on the way.
    """

    def __init__(self, files: list[File], settings: IngestSettings) -> None:
        self._columns, self._settings = pickle.dumps([*zip(*files, strict=True)]), settings

    def examine(self) -> bytes:
        files = list(map(File, *pickle.loads(self._columns), strict=True))
        return pickle.dumps(_Examiner(self._settings).examine(files))


class _Examiner:
    def __init__(self, settings: IngestSettings) -> None:
        self._settings, self._judge, self._found = settings, StyleJudge(), Findings()
        readers = {name: reader_named(name) for name in READERS}
        self._magic = {reader.magic: name for name, reader in readers.items() if reader.magic}
        self._by_content = [(name, reader.recognizes) for name, reader in readers.items()]
        self._by_suffix = {end: name for name, each in readers.items() for end in each.suffixes}

    def examine(self, files: list[File]) -> Findings:
        small = [file for file in files if file.size <= SMALL_FILE]
        contents = unpack.fetch([file.url for file in small], [file.size for file in small])
        for file in files:
            if file.size > SMALL_FILE:
                self._file(file, Snapshot(file.url, file.size).holding())
            elif len(data := next(contents)) == file.size:
                self._file(file, Fetched(file.url, data))
            else:
                raise changed(file.url)
        return self._found

    def _file(self, file: File, content: Snapshot | Fetched) -> None:
        url, size, named, sha256 = file
        checked = checked_snapshot(content, size, sha256) if sha256 else None
        compression = unpack.compression_of(content)
        head = unpack.head(content, compression, _HEAD_BYTES)
        if archives.kind_of(head):
            snapshot = Snapshot.of(url, size, unpack.blocks(content))
            self._archive(snapshot, content if isinstance(content, Fetched) else snapshot)
        elif found := self._way(content, size, compression, head, named):
            if isinstance(content, Fetched):
                checksums = checksums_of(content.data)
            elif size > HASHED_AT_ONCE and not checked:
                checksums = b""
            else:
                checksums = (checked or Snapshot.of(url, size, unpack.blocks(content))).checksums
            self._add(found, None, Member(url, size, checksums))

    def _archive(self, snapshot: Snapshot, content: Readable) -> None:
        for place, entry in enumerate(
            archives.entries(content, snapshot.size, self._found.skipped)
        ):
            hashed: list[tuple[int, bytes]] = []
            rest = _hashing(entry.rest, hashed) if entry.rest else None
            head, size = entry.data[:_HEAD_BYTES], len(entry.data)
            found = self._way(replace(entry, rest=rest) if rest else entry, size, None, head, False)
            if not found:
                continue
            for _ in rest or ():  # whatever judging it did not take
                pass
            size += sum(length for length, _ in hashed)
            checksums = b"".join([checksums_of(entry.data), *(each for _, each in hashed)])
            self._add(found, snapshot, Member(entry.name, size, checksums, place))

    def _add(self, found: tuple[Way, bool, bool], archive: Snapshot | None, file: Member) -> None:
        runs = self._found.runs
        if runs and runs[-1][:3] == found and runs[-1].archive is archive:
            runs[-1].members.append(file)
        else:
            runs.append(Run(*found, archive, [file]))

    def _way(
        self, file: Snapshot | Fetched, size: int, compression: str | None, head: bytes, named: bool
    ) -> tuple[Way, bool, bool] | None:
        """As in a `Run`, or None if the file is to be skipped."""
        unpack.check_downloaded(file, head)
        binary = next((name for magic, name in self._magic.items() if head.startswith(magic)), None)
        if not (start := Decoded(None) if binary else self._decoded(file, size, head, named)):
            return None
        url, text, is_whole = str(file), start.text, len(head) < _HEAD_BYTES
        name, ending, declared = self._format(url, binary, text), b"", ()
        if name == TEXT and is_whole:
            guess = self._judge.guess(text)
        else:
            source = Source(url, size, "", name, "raw", compression, start.encoding, snapshot=file)
            source = reader_named(name).prepare(source, text)
            ending, declared = source.ending, source.declared  # type: ignore[assignment]
            if ending and is_divisible(source) and not getattr(file, "rest", None):
                check_ending(source)
            guess, text = self._style_inside(reader_for(source, self._settings.text_field))
        style, sure, separator = guess
        if self._settings.style != "auto":
            style, sure = self._settings.style, True
        if name == TEXT and style != "raw" and len(start.text) > 0.87 * len(head):
            weak = True  # English, with a few words of Chinese
        elif size > _SHORT_FILE or reader_named(name).style:
            weak = is_whole and not style
        else:
            weak = style != "tagged" and not (style == "raw" and has_clauses(text))
        way = Way(name, style, compression, start.encoding, ending, declared, separator)
        return way, sure, weak

    def _decoded(self, file: Readable, size: int, head: bytes, named: bool) -> Decoded | None:
        found, start = self._found, decode_start(head, self._settings.encoding)
        if not head:
            found.skipped["empty files"] += 1
        elif start.garbage:
            found.skipped["files in no known encoding"] += 1
            found.damage.read += size
            found.damage.add(
                f"{file} is in no known encoding: as {start.encoding} it reads {start.example}",
                size,
            )
        elif not start.encoding and named:
            raise BigcoocError(
                f"{file} is not text: unpack it if it is an archive other than zip or tar, save it "
                "as text or CSV if it is a document, or name its encoding with --encoding"
            )
        elif not start.encoding:
            found.skipped[NOT_TEXT] += 1
            found.remark(NOT_TEXT, str(file))
        else:
            if start.doubtful:
                found.remark(DOUBTFUL, f"{file}, which as {start.encoding} reads {start.example}")
            return start
        return None

    def _format(self, url: str, binary: str | None, head: str) -> str:
        given = self._settings.format
        if not binary and given in _NAMED_FORMATS:
            return given
        if given == "auto" and url.endswith(".txt") and _ONE_PLAIN_LINE.fullmatch(head):
            return TEXT  # as very many short files are, which need not be shown to every reader
        seen = binary or next((name for name, fits in self._by_content if fits(head)), None)
        if given != "auto" and given != seen and (given, seen) != ("jsonl", "json"):
            raise BigcoocError(f"{url} looks like {seen or TEXT}, not {given}: check --format")
        if given != "auto" or seen:
            return seen if seen and given == "auto" else given
        if form := _UNREAD_START.match(head):
            what = list(_UNREAD.values())[(form.lastindex or 1) - 1]
            raise BigcoocError(f"{url} holds {what}, or give --format text to read it as it is")
        suffix = unpack.split_compression(url)[0].rpartition(".")[2]
        return self._by_suffix.get(f".{suffix.lower()}", TEXT)

    def _style_inside(self, reader: Reader) -> tuple[Guess, str]:
        """The style of the text that the reader gives, and a sample of it."""
        source, given = reader.source, self._settings.style
        if reader.style and given not in ("auto", reader.style):
            raise BigcoocError(
                f"{source.url} is {source.format}, whose text is {reader.style}, "
                f"not {given}: leave out --style"
            )
        if reader.style:
            return Guess(reader.style, sure=True), ""

        def texts() -> Iterator[str]:
            for chunk in whole_chunks(reader):
                text = text_of(reader, chunk, Counter())
                reader.check()
                yield text.decode(errors="ignore")

        sample = chinese_sample(texts() if given == "auto" else islice(texts(), 1))
        if reader.note:
            self._found.remark(reader.note, source.url)
        return self._judge.guess(sample), sample


def range_checksums(url: str, size: int, start: int, stop: int) -> bytes:
    """Of a part of a file that was too large to hash as it was examined."""
    blocks = unpack.range_blocks(Snapshot(url, size).within(start, stop, 0), start, stop)
    return b"".join(map(checksums_of, blocks))


def _hashing(blocks: Iterator[bytes], hashed: list[tuple[int, bytes]]) -> Iterator[bytes]:
    for block in blocks:
        hashed.append((len(block), checksums_of(block)))
        yield block
