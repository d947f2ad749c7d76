"""From files to sources: having each examined, settling their styles, and bundling them."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING

from bigcooc.console import say, warn
from bigcooc.corpus.input.batches import batched_by_size
from bigcooc.corpus.input.damage import Damage
from bigcooc.corpus.input.examine import (
    DOUBTFUL,
    HASHED_AT_ONCE,
    NOT_TEXT,
    SMALL_FILE,
    Batch,
    Findings,
    Run,
    Way,
    range_checksums,
)
from bigcooc.corpus.input.listing import File
from bigcooc.corpus.input.partitions import text_bytes
from bigcooc.corpus.input.readers.base import Member, Source
from bigcooc.corpus.input.styles import CHARACTER_SPACES
from bigcooc.errors import BigcoocError
from bigcooc.settings import IngestSettings, Style
from bigcooc.store.snapshot import Snapshot, digest_of

if TYPE_CHECKING:
    from bigcooc.cluster import Cluster

_BATCH_BYTES = 256 << 20
_FILE_COST = _BATCH_BYTES // 4000  # a file takes about as long as hashing this many bytes
MANY_FILES = 100_000  # whose opening repays starting processes
_MANY_ALIKE, _NEARLY_ALL = 20, 0.95


def examine_files(
    found: Sequence[File], settings: IngestSettings, cluster: Cluster, skipped: Counter[str]
) -> tuple[list[Source], Damage]:
    """How to read the files, and which cannot be decoded at all."""
    batches = batched_by_size(found, lambda file: file.size + _FILE_COST, _BATCH_BYTES)
    calls = [(Batch(batch, settings),) for batch in batches]
    # Looking at small files is work for Python, which threads cannot share.
    with cluster.with_processes(len(found) > MANY_FILES) as workers:
        results = list(map(pickle.loads, workers.map("Checking files", Batch.examine, calls)))
    for each in results:
        skipped.update(each.skipped)
    runs = [run for each in results for run in each.runs]
    _hash_large_files(runs, cluster)
    runs = _without_copies(runs, skipped)
    sources = list(_bundled(_settle_styles(runs) if settings.style == "auto" else runs))
    damage = Damage.total(each.damage for each in results)
    damage.check(more_text=sum(map(text_bytes, sources)))
    _say_remarks(results)
    return sources, damage


def _hash_large_files(runs: list[Run], cluster: Cluster) -> None:
    """Fill in the checksums that are missing, so that every worker's link to a store is used."""
    large = [
        (run.members, place, range(0, file.size, HASHED_AT_ONCE))
        for run in runs
        for place, file in enumerate(run.members)
        if not file.checksums
    ]
    calls = [
        (files[place].url, starts.stop, start, min(start + starts.step, starts.stop))
        for files, place, starts in large
        for start in starts
    ]
    found = iter(cluster.map("Hashing large files", range_checksums, calls) if calls else ())
    for files, place, starts in large:
        files[place] = files[place]._replace(checksums=b"".join(islice(found, len(starts))))


def _say_remarks(results: list[Findings]) -> None:
    examples = {key: name for each in reversed(results) for key, name in each.examples.items()}
    for remark, count in sum((each.remarks for each in results), Counter[str]()).items():
        if remark == NOT_TEXT:
            warn(f"skipped {count:,} of the files as not text, such as {examples[remark]}")
        elif remark == DOUBTFUL:
            warn(
                f"too little text to tell the encoding in {count:,} of the files, such as "
                f"{examples[remark]}: if that is wrong, give --encoding"
            )
        else:
            say(f"{remark} of {examples[remark]}{f' and {count - 1:,} more' if count > 1 else ''}")


def _without_copies(runs: list[Run], skipped: Counter[str]) -> list[Run]:
    """An archive is often left lying beside what it was unpacked to."""
    if not any(run.archive for run in runs):
        return runs
    loose = {member.checksums for run in runs if not run.archive for member in run.members}
    kept = []
    for run in runs:
        new = [each for each in run.members if not (run.archive and each.checksums in loose)]
        if copies := len(run.members) - len(new):
            skipped["files in archives that also lie unpacked"] += copies
        kept += [run._replace(members=new)] if new else []
    return kept


def _settle_styles(runs: list[Run]) -> Iterator[Run]:
    """A file that says little about its style is read like the others."""
    votes = Counter[Style | None]()
    for run in runs:
        votes[run.way.style] += run.sure * len(run.members)
    usual, count = next(iter((+votes).most_common(1)), (None, 0))
    # Among many files of one style, a few headlines or lists of names will look like another.
    prevails = count >= _MANY_ALIKE and count > _NEARLY_ALL * votes.total() and usual != "tagged"
    for run in runs:
        outvoted = run.weak and prevails
        if run.sure and not outvoted:
            yield run
        elif run.way.style or usual == "raw" or outvoted:
            yield run._replace(way=run.way._replace(style=usual or run.way.style))
        else:
            url, spaced = run.members[0].url, run.way.separator == CHARACTER_SPACES
            raise BigcoocError(
                f"{url} has a space between all its characters: give --style raw to join them and "
                "cut them into words, or --style segmented to take each for a word"
                if spaced
                else f"cannot tell whether {url} is cut into words already: "
                "give --style raw or --style segmented"
            )


def _bundled(runs: Iterable[Run]) -> Iterator[Source]:
    """Each bundle of an archive takes a pass over it, so there all that are alike make one."""
    for _, together in groupby(runs, lambda run: run.archive and run.archive.url):
        some = list(together)
        if archive := some[0].archive:
            alike: dict[Way, list[Member]] = {}
            for run in some:
                alike.setdefault(_final_way(run), []).extend(run.members)
            yield from (_source(way, members, archive) for way, members in alike.items())
            continue
        for way, row in groupby(some, _final_way):
            files = chain.from_iterable(run.members for run in row)
            for small, group in groupby(files, lambda file: file.size <= SMALL_FILE):
                members = list(group)
                bundles = [members] if small and not way.ending else [[each] for each in members]
                yield from (_source(way, bundle, None) for bundle in bundles)


def _final_way(run: Run) -> Way:
    """Spaces between characters are taken out of raw text, and other separators out of the rest."""
    way = run.way
    fits = (way.separator == CHARACTER_SPACES) == (way.style == "raw")
    return way if fits or not way.separator else way._replace(separator="")


def _source(way: Way, members: list[Member], archive: Snapshot | None) -> Source:
    url, size, checksums, _ = members[0]
    if not archive and len(members) == 1:
        snapshot = Snapshot(url, size, checksums)
        return Source(url, size, digest_of(checksums), snapshot=snapshot, **way._asdict())
    digest = digest_of(b"\n".join(member.checksums for member in members))
    size = sum(member.size for member in members)
    return Source(url, size, digest, snapshot=archive, members=tuple(members), **way._asdict())
