"""The rate of audio is known, is never mixed unnoticed, and can be changed."""

import math

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import write
from tests.support.recordings import tones

FORMATS = [
    ("wav", "pcm_s16le", 44100),
    ("wav", "pcm_u8", 8000),
    ("flac", "flac", 22050),
    ("mp3", "libmp3lame", 44100),
    ("ogg", "libopus", 48000),
    ("mp4", "aac", 32000),
]


def stored(*values, kind="audio"):
    dataset = datasets.create("ds", {"audio": kind})
    dataset.extend({"audio": value} for value in values)
    dataset.commit("Fill")
    return dataset


def equally_long(*rates):
    return stored(*(tones([440], rate, seconds=800 / rate) for rate in rates))


def resampled(dataset, rate):
    return [batch["audio"][0] for batch in dataset.loader(1, sample_rate=rate)]


def pitches(samples, rate):
    return np.abs(np.fft.rfft(samples, axis=0)).argmax(axis=0) * rate / len(samples)


def loudness(samples):
    return np.sqrt(np.mean(samples[len(samples) // 4 : -len(samples) // 4] ** 2))


@pytest.mark.parametrize(("container", "codec", "rate"), FORMATS)
def test_resampling_keeps_pitch_length_and_loudness(container, codec, rate):
    channels = ([440], [440, 1000])
    dataset = stored(*(tones(each, rate, container, codec) for each in channels))
    for sample, got, expected in zip(dataset, resampled(dataset, 16000), channels, strict=True):
        assert sample.sample_rate("audio") == rate and got.dtype == np.float32
        assert len(got) == pytest.approx(len(sample["audio"]) * 16000 / rate, abs=1)
        assert list(pitches(got, 16000)) == pytest.approx(expected, abs=2)
        assert loudness(got) == pytest.approx(loudness(sample["audio"]), rel=0.01)


def test_what_the_new_rate_cannot_hold_is_removed():
    dataset = stored(*(tones([pitch], 44100) for pitch in (6000, 10000, 15000)))
    kept, *removed = map(loudness, resampled(dataset, 16000))
    assert kept > 0.35 and max(removed) < kept / 1000


def test_the_same_rate_changes_nothing_and_any_length_or_channels_will_do():
    seconds = (0.5, 0.01, 0.003)
    dataset = stored(*(tones(range(400, 1200, 100), 48000, seconds=each) for each in seconds))
    np.testing.assert_array_equal(resampled(dataset, 48000)[0], dataset[0]["audio"])
    assert [each.shape for each in resampled(dataset, 16000)] == [(8000, 8), (160, 8), (48, 8)]


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_u8"])
@pytest.mark.parametrize("rate", [100, 16000, 96000])
def test_even_the_shortest_sound_keeps_its_duration(codec, rate):
    lengths = (1, 2, 30, 4411)
    dataset = stored(*(tones([20], 44100, codec=codec, seconds=n / 44100) for n in lengths))
    sounds = resampled(dataset, rate)
    assert list(map(len, sounds)) == [math.ceil(n * rate / 44100) for n in lengths]
    assert all(abs(each).max() < 0.06 for each in sounds[:3])  # They start from 0, and are slow.


def test_a_file_that_changes_its_rate_is_read_at_the_first():
    halves = [tones([440], rate, "adts", "aac", seconds=1) for rate in (16000, 32000)]
    sample = stored(b"".join(halves))[0]
    assert sample.sample_rate("audio") == 16000
    assert pitches(sample["audio"][-8000:], 16000) == pytest.approx(440, abs=2)


def test_the_rate_of_links_of_none_and_of_other_columns():
    write("tone.wav", tones([440], 11025))
    dataset = stored("tone.wav", None, kind="link:audio")
    assert [sample.sample_rate("audio") for sample in dataset] == [11025, None]
    assert pitches(resampled(dataset, 8000)[0], 8000) == pytest.approx(440, abs=2)
    with pytest.raises(DatasetError, match="'id' is of type int, and has no sample rate"):
        dataset[0].sample_rate("id")


def test_mixed_rates_stay_a_list_and_are_noted_once(capfd):
    loader = equally_long(8000, 16000, 8000, 8000).loader(2, workers=1)
    for _ in range(2):
        mixed, alike = loader
    assert type(mixed["audio"]) is list and alike["audio"].shape == (2, 800, 1)
    assert list(alike) == ["id", "audio"]
    assert capfd.readouterr().err == (
        "amlio: the column 'audio' mixes sample rates: 8000 Hz in sample 0, 16000 Hz in sample 1; "
        'resample with loader(sample_rate=8000), or get each rate with sample_rate="keep"\n'
    )


def test_rates_are_noted_between_batches_behind_a_transform_and_in_a_query(capfd):
    dataset = equally_long(8000, 16000)
    cut = dataset.query("SELECT id, audio[:100] AS audio FROM dataset")
    for loader in (dataset.loader(1), dataset.loader(transform=dict), cut.loader()):
        (*_, batch) = loader
        assert capfd.readouterr().err.count("8000 Hz in sample 0, 16000 Hz in sample 1") == 1
    assert type(batch["audio"]) is list


def test_keep_gives_each_rate_to_the_batch_and_the_transform(capfd):
    dataset = equally_long(8000, 16000)
    (batch,) = dataset.loader(sample_rate="keep")
    assert list(batch["audio_sample_rate"]) == [8000, 16000] and type(batch["audio"]) is list

    def duration(sample):
        return {"seconds": len(sample["audio"]) / sample["audio_sample_rate"]}

    (batch,) = dataset.loader(sample_rate="keep", transform=duration)
    assert list(batch["seconds"]) == [0.1, 0.05] and not capfd.readouterr().err
    dataset.add_column("audio_sample_rate", "int")
    with pytest.raises(DatasetError, match="would replace the column 'audio_sample_rate'"):
        dataset.loader(sample_rate="keep")


def test_a_rate_that_cannot_apply_is_refused_when_the_loader_is_made():
    dataset = equally_long(8000)
    for rate in (0, -1, 16, 44.1, 8000.5, float("nan"), True, "16000", 10**9):
        with pytest.raises(DatasetError, match="sample_rate cannot be"):
            dataset.loader(sample_rate=rate)
    with pytest.raises(DatasetError, match="needs a column of audio"):
        dataset.loader(sample_rate=16000, columns=["id"])
    with pytest.raises(DatasetError, match="no effect with decode=False"):
        dataset.loader(sample_rate=16000, decode=False)


def test_a_datasets_transform_can_ask_for_the_rate():
    dataset = equally_long(8000)
    dataset.transform(lambda sample: {"rate": sample.sample_rate("audio")}, workers=1)
    assert dataset[0]["rate"] == 8000


def test_a_whole_rate_may_be_written_as_a_float():
    dataset = equally_long(8000)
    (as_float,), (as_int,) = (dataset.loader(sample_rate=rate) for rate in (16e3, 16000))
    np.testing.assert_equal(as_float, as_int)
