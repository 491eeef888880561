"""The profiles that are preferred to the guide's: how they combine, and what they save."""

import os
import subprocess

import pytest

from amlio.mounts.data_runtime import RuntimeProcess
from amlio.mounts.simulated_store import Shaping, SimulatedStore
from amlio.storage.trees import File, LocalTree
from amlio.vocabulary.settings import BY_VARIABLE, PROFILES, SETTINGS
from tests.support.cli import amlio, folder_input, job_file, write

MB = 2**20
PREFERRED = {"threaded-parts": "multi-thread", "dense-seek": "random-seek"}


def compile_with(*profiles):
    inputs = {f"in{n}": folder_input(profile=name) for n, name in enumerate(profiles)}
    command = "ls " + " ".join(f"${{{{inputs.{name}}}}}" for name in inputs)
    return amlio("compile", job_file(command, inputs=inputs))


def settings_under(*profiles):
    variables = compile_with(*profiles).yaml["environment_variables"]
    return {BY_VARIABLE[name].name: value for name, value in variables.items()}


@pytest.mark.parametrize(("preferred", "guides"), PREFERRED.items())
def test_a_preferred_profile_combines_with_whatever_the_guides_does(preferred, guides):
    for other in PROFILES.keys() - {"download-many"}:
        status = compile_with(guides, other).status
        assert compile_with(preferred, other).status == status, other
        assert compile_with(other, preferred).status == status, other


@pytest.mark.parametrize("other", ["sequential", "multi-thread", "small-files", "multi-epoch"])
def test_the_memory_cache_of_threaded_parts_stays_on(other):
    settings = settings_under("threaded-parts", other)
    assert settings == settings_under(other, "threaded-parts")
    assert settings["memory_cache_size"] == str(512 * MB)
    assert ("block_file_cache_enabled" in settings) == (other != "multi-epoch")


def test_a_profile_needs_the_caches_of_its_parent_unless_it_sets_them():
    write(
        "pyproject.toml",
        """
        [tool.amlio.profiles]
        wide = {extends = "threaded-parts", read_block_size = "8MB"}
        lean = {extends = "threaded-parts", memory_cache_size = 0}
        """,
    )
    assert settings_under("small-files", "wide")["memory_cache_size"] == str(512 * MB)
    assert settings_under("small-files", "lean")["memory_cache_size"] == "0"


@pytest.mark.parametrize("name", PREFERRED)
def test_a_teams_profile_keeps_its_meaning_when_amlio_gains_its_name(name):
    write(
        "pyproject.toml",
        f"""
        [tool.amlio.profiles]
        {name} = {{read_threads = 7}}
        child = {{extends = "{name}"}}
        """,
    )
    assert settings_under(name) == settings_under("child") == {"read_threads": "7"}


def test_a_hidden_profile_is_not_extended_by_mistake():
    write(
        "pyproject.toml",
        """
        [tool.amlio.profiles]
        child = {extends = "dense-seek"}
        dense-seek = {read_threads = 7}
        """,
    )
    result = amlio("profiles")
    assert result.status == 1 and "no profile named 'dense-seek' to extend" in result.stderr


def test_the_names_of_the_guides_profiles_stay_reserved():
    write("pyproject.toml", "[tool.amlio.profiles.multi-thread]\nread_threads = 7\n")
    result = amlio("profiles")
    assert result.status == 1 and "'multi-thread' is a built-in profile" in result.stderr


def test_the_listing_says_which_to_prefer():
    text = amlio("profiles").stdout
    assert "by several threads\n  Prefer threaded-parts.\n" in text
    assert "Prefer it to random-seek. The two profiles" in text and "`prefetch: data`" in text
    listed = amlio("profiles", "--format", "json").json["profiles"]
    assert {each["name"]: each["instead_of"] for each in listed if each["why"]} == PREFERRED
    assert {each["prefer"]: each["name"] for each in listed if each["prefer"]} == PREFERRED


def test_the_listing_does_not_recommend_a_teams_profile_for_its_name():
    write("pyproject.toml", "[tool.amlio.profiles.dense-seek]\nread_threads = 7\n")
    text = amlio("profiles").stdout
    assert "Prefer threaded-parts" in text and "Prefer dense-seek" not in text
    assert "Prefer it to random-seek" not in text


def fetched(folder, profile, stretches, **settings):
    """The MB that the real runtime fetches of a file of 96 MB, for reads of (start, length)."""
    for name in ("mount", "cache"):
        (folder / name).mkdir(parents=True)
    store = SimulatedStore(folder, Shaping())
    os.truncate(write(folder / "data/file"), 96 * MB)
    tree = LocalTree(folder / "data")
    uri = store.serve("data", {entry.name: File(tree, entry) for entry in tree.entries()})
    variables = {SETTINGS[name].variable: value for name, value in settings.items()}
    variables |= {**PROFILES[profile].variables, **store.environment}
    where = {"uri": uri, "target": folder / "mount", "cache": folder / "cache"}
    runtime = RuntimeProcess(folder / "logs", variables, action="mount", writable=False, **where)
    try:
        runtime.answer(60)
        for start, length in stretches:
            options = ["iflag=skip_bytes,count_bytes", f"skip={start}", f"count={length}", "bs=1M"]
            subprocess.run(["dd", f"if={folder}/mount/file", "of=/dev/null", *options], check=True)
    finally:
        runtime.stop(2)
        store.close()
    return store.bytes / MB


def test_threaded_parts_keeps_the_blocks_that_parts_share(mounts, tmp_path):
    """The last part goes first, so that each read-ahead runs into what has been read."""
    parts = [(start * MB, 24 * MB) for start in (72, 48, 24, 0)]
    assert fetched(tmp_path / "guide", "multi-thread", parts) > 1.5 * 96
    assert fetched(tmp_path / "ours", "threaded-parts", parts) < 1.1 * 96


def test_dense_seek_fetches_little_of_a_file_beyond_the_cache(mounts, tmp_path):
    seeks = [(start * MB + 4096, 4096) for start in (30, 20, 10)]
    ours = fetched(tmp_path / "ours", "dense-seek", seeks, cache_size="8MB")
    assert 3 <= ours <= 3 * 6  # Its 4 blocks of 1 MB, and a few more if the kernel reads ahead.
    assert fetched(tmp_path / "guide", "random-seek", seeks, cache_size="8MB") > 3 * ours
