"""Puts into words what the estimate of a pass takes for granted."""

from collections.abc import Iterator

from amlio.advise.plan.counting import WHOLE_FILE_REQUEST
from amlio.advise.plan.passes import Method, Pass
from amlio.advise.plan.prefetch_timing import files_at_once
from amlio.advise.plan.prefetching import Prefetch
from amlio.advise.plan.timing import GBPS_PER_READER
from amlio.advise.plan.traffic import PAGE, Traffic
from amlio.diagnostics import count
from amlio.vocabulary.settings import SETTINGS, human_size

ONE_FILE_FACTOR = 1.7
"""The guide's download of 100 GB took 96 s as a single file, and 56 to 58 s as many."""
SECONDS_PER_PAGE = 0.69
"""The guide's listing of 4 million files took 554 s."""


def about_requests(reading: Pass, traffic: Traffic, ahead: Prefetch | None) -> Iterator[str]:
    if reading.mode == "direct":
        yield "the script's own client reads it as a mount would; Azure ML only passes its URI"
    yield from _about_fetching(reading)
    if reading.size.files is None:
        yield "the number of files is not given, so they are taken to be large, up to 1 GB each"
    elif reading.size.files > 1 and not reading.size.counted_pieces:
        yield "the files are of equal size"
    if reading.is_mounted_folder:
        yield from _about_finding(reading, traffic, ahead)
    if reading.method is Method.BLOCKS:
        yield from _about_read_ahead(reading, traffic)


def about_prefetch(reading: Pass, ahead: Prefetch | None) -> Iterator[str]:
    if ahead is None:
        return
    if ahead.copies > 1:
        yield f"a node's ranks read up to {ahead.copies} replicas or shards, and each is prefetched"
    if ahead.part:
        files = count(min(files_at_once(reading.size), reading.size.assumed_files), "file")
        yield f"prefetch reads {files} at once, and the script gets those from the cache"
        yield "the script does no work between reads; if it does, prefetch gains more"


def about_time(reading: Pass, seconds: float) -> Iterator[str]:
    files, requests = count(reading.files_at_once, "file"), count(reading.in_flight, "request")
    yield f"a node reads {files} at once, and has {requests} in flight"
    if reading.method is not Method.DOWNLOAD:
        yield f"a thread takes at most {GBPS_PER_READER} Gbit/s from the mount"
    entries = reading.size.assumed_files
    if entries > PAGE and not reading.opens_by_name:
        yield (
            "a listing request is as quick as any other; at the rate that Microsoft reports, "
            f"{SECONDS_PER_PAGE} s for {PAGE:,} files, listing takes "
            f"{entries / PAGE * SECONDS_PER_PAGE:,.0f} s"
        )
    if reading.method is Method.DOWNLOAD and reading.size.files == 1:
        longer = seconds * ONE_FILE_FACTOR
        yield f"a single file can take {ONE_FILE_FACTOR} times as long, {longer:,.0f} s"


def _about_fetching(reading: Pass) -> Iterator[str]:
    conditions, requests = reading.conditions, f"in requests of {human_size(reading.request_size)}"
    if reading.method is Method.DOWNLOAD:
        yield f"each node downloads all of it, {requests}"
        return
    if reading.method is Method.BLOCKS:
        yield f"each node reads its share once and in order, {requests}"
        if conditions.implies_block_mode:
            whole = count(reading.size.pieces(WHOLE_FILE_REQUEST), "request")
            yield f"block mode is on, since read_block_size is set; if not, it takes {whole}"
        if not conditions.block_mode:
            yield "files of this size do not fit the cache, so they are streamed"
        return
    yield f"each node reads its share once, and fetches each file whole, {requests}"
    if SETTINGS["read_block_size"].variable in conditions.variables:
        blocks = count(reading.size.pieces(conditions.block_size), "request")
        yield f"read_block_size applies only in block mode, where it gives {blocks}"


def _about_finding(reading: Pass, traffic: Traffic, ahead: Prefetch | None) -> Iterator[str]:
    if reading.opens_by_name and ahead:
        yield "the script opens files by name, and looks up none that the node has listed"
    elif reading.opens_by_name:
        yield "the script opens files by name: each costs a look-up, one at a time in a folder"
    else:
        yield "the script first lists its files, once; opening by name costs more (--by-name)"
    if traffic.folder_lookups:
        yield "files are spread evenly over the folders, which a node finds one after another"


def _about_read_ahead(reading: Pass, traffic: Traffic) -> Iterator[str]:
    if reading.threads_per_file > 1:
        yield f"{reading.threads_per_file} threads read a part of each file (--readers)"
    if traffic.wasted:
        yield f"with no cache on disk, {traffic.wasted:,} of the reads fetch a block again"
