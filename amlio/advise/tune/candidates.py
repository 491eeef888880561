"""The ways of reading that a job could be given: a mode, a profile, `prefetch` and settings."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from amlio.spec import CommandJob, Input
from amlio.spec.tuning import runtime_settings
from amlio.vocabulary import modes
from amlio.vocabulary.settings import BLOCK_MODE, PROFILES, SETTINGS, Profile

MOUNT_STEPS = {
    "read_block_size": ("256KB", "8MB"),
    "read_buffer_block_count": ("4", "80"),
    "read_threads": ("8", "128"),
}
"""The settings that are searched one at a time, with their values. These need block mode."""
DOWNLOAD_STEPS = {"thread_count": ("16", "128"), "downloader_threads": ("16", "128")}
_LIMITS = {
    SETTINGS[name].variable
    for name in ("cache_size", "reserved_free_disk_space", "file_cache_prune_threshold")
}
"""They protect the real node's disk, so no gain on a sample is a reason to change them."""


class Access(NamedTuple):
    """How one input reaches the script."""

    mode: str
    prefetch: str | None = None

    @classmethod
    def of(cls, port: Input) -> "Access":
        return cls(str(port.mode), port.prefetch)

    @property
    def is_mount(self) -> bool:
        return self.mode in modes.MOUNT_MODES

    @property
    def fetches_all(self) -> bool:
        """Whether the node fetches all of the input, even what the script does not read."""
        return not self.is_mount or self.prefetch == "data"


class Strategy(NamedTuple):
    """One thing to try on some of a job's inputs."""

    is_mount: bool
    profile: Profile | None = None
    prefetch: str | None = None


class Candidate(NamedTuple):
    """All that differs between trials."""

    access: Mapping[str, Access]
    """Of each input that is tuned."""
    profiles: tuple[Profile, ...] = ()
    """At most one for downloads, and then one for mounts."""
    steps: tuple[tuple[str, str], ...] = ()
    """Settings on top of the profiles, as a user writes them."""
    own_settings: Mapping[str, str] = {}
    """In place of profiles: what the job has now, by variable, if no one profile says that."""

    @property
    def settings(self) -> dict[str, str]:
        """The values of its profiles and steps, by environment variable."""
        settings = dict(self.own_settings)
        for profile in self.profiles:
            settings |= profile.variables
        for name, value in self.steps:
            settings[SETTINGS[name].variable] = SETTINGS[name].kind.convert(value)
        return settings

    @property
    def mounts(self) -> bool:
        return any(each.is_mount for each in self.access.values())

    @property
    def downloads(self) -> bool:
        return not all(each.is_mount for each in self.access.values())

    @property
    def in_block_mode(self) -> bool:
        return self.settings.get(BLOCK_MODE.variable, "").lower() == "true"

    def is_affected_by(self, setting: str) -> bool:
        """Whether one of the searched settings has any effect under this candidate."""
        if setting in MOUNT_STEPS:
            return self.mounts and self.in_block_mode
        return self.downloads

    def means_the_same_as(self, other: "Candidate") -> bool:
        """Whether the two would run alike.

        Whole-file mode is the runtime's default, whether or not it is asked for.
        """
        whole_files = PROFILES["random-seek"].variables.items()
        ours, theirs = (each.settings.items() - whole_files for each in (self, other))
        return ours == theirs and self.access == other.access

    def laid_out_unlike(self, other: "Candidate") -> list[str]:
        """The inputs whose files lie elsewhere, as they do in `eval_mount` and `eval_download`."""
        return [
            name
            for name, access in self.access.items()
            if access.mode in modes.EVAL_MODES and access.mode != other.access[name].mode
        ]

    def with_strategy(self, strategy: Strategy, names: Collection[str]) -> "Candidate":
        """With the strategy applied to these inputs. The others keep what they have."""
        access = dict(self.access)
        for name in names:
            access[name] = Access(_mode_for(strategy, access[name].mode), strategy.prefetch)
        changed = Candidate(access)
        # The strategy's profile takes the place of the present one for the same kind of mode.
        profiles = [each for each in (*self.profiles, strategy.profile) if each]
        for_downloads = [each for each in profiles if changed.downloads and not each.needs_mount]
        for_mounts = [each for each in profiles if changed.mounts and each.needs_mount]
        return changed._replace(profiles=(*for_downloads[-1:], *for_mounts[-1:]))

    def without_prefetch(self) -> "Candidate":
        return self._replace(access={n: Access(each.mode) for n, each in self.access.items()})

    def with_step(self, name: str, value: str) -> "Candidate":
        return self._replace(steps=(*self.steps, (name, value)))


def _mode_for(strategy: Strategy, mode: str) -> str:
    if strategy.is_mount == (mode in modes.MOUNT_MODES):
        return mode
    if strategy.is_mount:
        return modes.mount_in_place_of(mode)
    return "eval_download" if mode in modes.EVAL_MODES else "download"


def tuned_inputs(job: CommandJob) -> list[Input]:
    """The inputs that come through the data runtime. Here, an `rw_mount` is only a copy."""
    return [port for port in job.data_inputs if port.mode not in ("direct", "rw_mount", None)]


def every_strategy(job: CommandJob) -> list[Strategy]:
    """All strategies that could be tried on the job, before any is ruled out."""
    # A profile that is preferred to another comes first, and so wins a tie with it.
    profiles = sorted(job.project.profiles.values(), key=lambda each: not each.instead_of)
    own = [each for each in present_candidate(job).profiles if each.needs_mount]
    ahead = [
        Strategy(is_mount=True, profile=profile, prefetch=kind)
        for profile in own
        for kind in ("data", "names")
    ]
    usual = [
        *(Strategy(is_mount=each.needs_mount, profile=each) for each in profiles),
        Strategy(is_mount=True, profile=job.project.profiles["multi-epoch"], prefetch="data"),
        Strategy(is_mount=True, prefetch="data"),
        Strategy(is_mount=True, prefetch="names"),
        Strategy(is_mount=True),
        Strategy(is_mount=False),
    ]
    return usual + [strategy for strategy in ahead if strategy not in usual]


def default_candidate(job: CommandJob) -> Candidate:
    """The job's own modes, with no profile and no `prefetch`."""
    return Candidate({port.name: Access(str(port.mode)) for port in tuned_inputs(job)})


def present_candidate(job: CommandJob) -> Candidate:
    """The job as it is, in terms of a profile if its settings are just those of one."""
    bare = Candidate({port.name: Access.of(port) for port in tuned_inputs(job)})
    varied = varied_variables(job)
    settings = {name: value for name, value in runtime_settings(job).items() if name in varied}
    limits = limits_of(job)
    profiles = named_profiles(job)
    if settings:
        profiles += job.project.profiles.values()
    for profile in profiles:
        own_limits = {name: limits[name] for name in limits if name in profile.variables}
        if profile.variables == settings | own_limits:
            return bare._replace(profiles=(profile,))
    return bare._replace(own_settings=settings)


def named_profiles(job: CommandJob) -> list[Profile]:
    names = (job.amlio.profile, *(port.profile for port in job.data_inputs))
    return [job.project.profiles[name] for name in names if name and name in job.project.profiles]


def varied_variables(job: CommandJob) -> set[str]:
    """The variables that trials vary. Other settings, such as a cache limit, stay in force."""
    default = default_candidate(job)
    steps = (MOUNT_STEPS if default.mounts else {}) | (DOWNLOAD_STEPS if default.downloads else {})
    fitting = [
        profile
        for name, profile in job.project.profiles.items()
        if name in PROFILES and (default.mounts if profile.needs_mount else default.downloads)
    ]
    names = {SETTINGS[name].variable for name in steps}
    return names.union(*(each.variables for each in (*fitting, *named_profiles(job)))) - _LIMITS


def limits_of(job: CommandJob) -> dict[str, str]:
    """The job's limits on the cache and disk, by variable, whether or not a profile sets them."""
    return {name: value for name, value in runtime_settings(job).items() if name in _LIMITS}


def name_of(candidate: Candidate, job: CommandJob) -> str:
    """A trial's name, such as `multi-epoch +prefetch=data`: all that differs from `default`."""
    steps = [f"{name}={value}" for name, value in candidate.steps]
    if candidate.own_settings:
        return " +".join(["current", *steps])
    default, access = default_candidate(job).access, candidate.access
    new_modes = {name: new.mode for name, new in access.items() if new.mode != default[name].mode}
    prefetches = {name: new.prefetch for name, new in access.items() if new.prefetch}
    words = [profile.name for profile in reversed(candidate.profiles)] or ["default"]
    for key, values in (("mode", new_modes), ("prefetch", prefetches)):
        if len(values) == len(access) and len(set(values.values())) == 1:
            words.append(f"{key}={next(iter(values.values()))}")
        else:
            words += [f"{name}.{key}={value}" for name, value in values.items()]
    return " +".join([*words, *steps])
