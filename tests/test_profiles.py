"""The profiles that are preferred to the guide's: how they combine, and what they save."""

import pytest

from amlio.vocabulary.settings import BY_VARIABLE, PROFILES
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
