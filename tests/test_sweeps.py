"""Sweeps on this machine: sampling, ranking, early termination, and the best trial's outputs."""

import json
import math
import random
import re
from pathlib import Path

import pytest
import yaml

from amlio.backends.local.sweeps.bayesian import Bayesian
from amlio.backends.local.sweeps.policies import Policy
from amlio.backends.local.sweeps.space import Distribution, draw_point
from amlio.diagnostics import extras
from tests.support.cli import amlio, tree, write
from tests.support.pipelines import LOG, inline, pipeline, run, sweep

A = "${{search_space.a}}"


def choice(*values):
    return {"a": {"type": "choice", "values": list(values)}}


def trials(*arguments, **fields):
    write("job.yml", yaml.safe_dump(sweep(**fields)).encode())
    return amlio("submit", "job.yml", "--local", *arguments)


def judged(command, *values, **fields):
    return trials("--format", "json", command=LOG + command, search_space=choice(*values), **fields)


class TestSampling:
    def test_a_grid_runs_each_point_once_within_its_limit(self):
        assert trials().stdout.splitlines() == ["1 x", "1 y", "2 x", "2 y", "3 x", "3 y"]
        assert len(trials(limits={"max_total_trials": 4}).stdout.splitlines()) == 4
        assert len(set(trials(sampling_algorithm="random").stdout.splitlines())) == 6

    def test_random_trials_follow_their_seed_and_bounds(self):
        space = {
            "a": {"type": "loguniform", "min_value": -2, "max_value": -1},
            "b": {"type": "quniform", "min_value": 10, "max_value": 50, "q": 10},
        }

        def drawn(**sampling):
            algorithm, limits = {"type": "random", **sampling}, {"max_total_trials": 3}
            done = trials(search_space=space, sampling_algorithm=algorithm, limits=limits)
            return [line.split() for line in done.stdout.splitlines()]

        points = drawn(seed=1)
        assert points == drawn(seed=1) != drawn() == drawn()
        assert all(0.135 < float(a) < 0.368 and re.fullmatch("[1-5]0", b) for a, b in points)
        assert all(0.01 <= float(a) <= 0.1 for a, _ in drawn(logbase=10))

    def test_a_choice_among_sets_reaches_the_trial_as_json(self):
        sets = choice(
            {"kind": "tree", "depth": {"type": "choice", "values": [2, 4]}}, {"kind": "l"}
        )
        lines = trials(command="echo $AZUREML_SWEEP_a", search_space=sets).stdout.splitlines()
        assert list(map(json.loads, lines)) == [
            {"kind": "tree", "depth": 2},
            {"kind": "tree", "depth": 4},
            {"kind": "l"},
        ]

    def test_bayesian_trials_repeat_and_try_no_point_twice(self):
        def tried():
            result = judged(f"log loss {A}", 5, 1, 3, 2, sampling_algorithm="bayesian")
            return [child["inputs"]["a"] for child in result.json["children"]]

        first = tried()
        assert sorted(first) == [1, 2, 3, 5] and tried() == first

    def test_bayesian_sampling_closes_in_on_the_best(self):
        space = {"x": Distribution("uniform", numbers={"min_value": 0, "max_value": 100})}
        sampler, generator, misses = Bayesian(space, 30, seed=0), random.Random(0), []
        for _ in range(30):
            point = sampler.ask()
            misses.append(abs(point["x"] - 83))
            sampler.tell(point, -misses[-1])
        by_chance = [abs(draw_point(space, generator)["x"] - 83) for _ in range(200)]
        assert sum(misses[20:]) / 10 < sum(by_chance) / 200 / 2

    def test_bayesian_sampling_names_its_extra_before_anything_starts(self, monkeypatch, home):
        monkeypatch.setitem(extras.EXTRAS, "tracking", extras.Extra("it", ("not_installed",)))
        result = trials(sampling_algorithm="bayesian")
        assert result.status == 1 and "amlio[tracking]" in result.stderr and not home.exists()

    def test_a_bound_algorithm_is_refused_for_what_it_cannot_draw(self):
        space = {"a": {"type": "loguniform", "min_value": -6, "max_value": -2}}
        step = sweep(f"echo {A}", search_space=space, sampling_algorithm="${{parent.inputs.how}}")
        pipeline({"tune": step}, inputs={"how": "bayesian"})
        assert "bayesian sampling cannot draw from loguniform" in run().stderr

    def test_a_step_takes_its_space_and_goal_from_the_pipelines_inputs(self):
        step = sweep(
            LOG + f"log score {A}",
            search_space=choice(1, "${{parent.inputs.top}}"),
            objective={"goal": "maximize", "primary_metric": "${{parent.inputs.metric}}"},
        )
        pipeline({"tune": step}, inputs={"top": 9, "metric": "score"})
        assert "the best trial is tune.1 (a=9), with score 9" in run().stderr


class TestRanking:
    @pytest.mark.parametrize(("goal", "best"), [("minimize", "-2"), ("Maximize", "7")])
    def test_the_best_trials_outputs_alone_are_published_and_registered(self, goal, best, home):
        fixed = {"path": "azureml://datastores/store/paths/best/", "name": "model"}
        result = judged(
            f"log loss {A}; echo {A} | tee ${{{{outputs.fixed}}}}/of{A} ${{{{outputs.own}}}}/n",
            *(3, -2, 7, 4),
            objective={"goal": goal, "primary_metric": "loss"},
            outputs={"fixed": fixed, "own": {"name": "own", "mode": "upload"}},
        )
        assert tree(home / "datastores/store/best") == {f"of{best}": f"{best}\n".encode()}
        assert tree(result.json["outputs"]["own"]) == {"n": f"{best}\n".encode()}
        (winner,) = (c for c in result.json["children"] if c["name"] == result.json["best_trial"])
        assert winner["inputs"] == {"a": int(best)}
        assert sorted(tree(home / "assets/data")) == ["model/1.json", "own/1.json"]
        record = json.loads((home / "assets/data/own/1.json").read_text())
        assert str(home / record["path"]) == result.json["outputs"]["own"]

    def test_what_an_earlier_sweep_left_at_the_path_is_named(self, home):
        write(home / "datastores/store/best/old")
        outputs = {"o": {"path": "azureml://datastores/store/paths/best/"}}
        result = judged("log loss 1; touch ${{outputs.o}}/new", 1, outputs=outputs)
        assert "output o also holds 1 earlier file, such as 'old'; put ${{name}}" in result.stderr
        assert sorted(tree(home / "datastores/store/best")) == ["new", "old"]

    def test_a_file_output_keeps_its_name_in_each_trial(self, home):
        weights = {"type": "uri_file", "path": "azureml://datastores/store/paths/w.npy"}
        command = f"log loss {A}; echo {A} $(basename ${{{{outputs.w}}}}) > ${{{{outputs.w}}}}"
        judged(command, 2, 1, 3, outputs={"w": weights})
        assert tree(home / "datastores/store") == {"w.npy": b"1 w.npy\n"}

    def test_the_leaderboard_ranks_by_the_best_value_of_trials_that_completed(self):
        script = (
            f"case {A} in dips) log loss 1; log loss 6;; even) log loss 2;; "
            "nan) log loss nan;; fails) log loss 0; exit 1;; esac"
        )
        result = judged(script, "silent", "nan", "even", "fails", "dips")
        table = result.stderr[result.stderr.index("amlio:   rank") :].splitlines()[:7]
        assert [line.removeprefix("amlio: ") for line in table] == [
            "  rank  trial  loss        status     parameters",
            "  1     4      1 (last 6)  Completed  a=dips",
            "  2     2      2           Completed  a=even",
            "  -     3      0           Failed     a=fails",
            "  -     0      -           Completed  a=silent",
            "  -     1      -           Completed  a=nan",
            "the best trial is 4 (a=dips), with loss 1",
        ]
        assert (result.status, result.json["children"][1]["metrics"]) == (0, {"loss": "NaN"})

    def test_the_next_step_reads_the_best_trial(self):
        tune = sweep(
            LOG + f"log loss {A}; echo {A} > ${{{{outputs.o}}}}/n",
            search_space=choice(3, 1, 2),
            trial={"outputs": {"o": {"type": "uri_folder"}}},
            outputs={"o": None},
        )
        show = inline("cat ${{inputs.m}}/n", inputs={"m": "${{parent.jobs.tune.outputs.o}}"})
        pipeline({"show": show, "tune": tune})
        result = amlio("submit", "job.yml", "--local")
        assert result.stdout == "1\n", result.stderr
        (job,) = amlio("list", "--format", "json").json["jobs"]
        steps = amlio("status", job["name"], "--format", "json").json["children"]
        assert [each["best_trial"] for each in steps] == [None, steps[1]["name"], None, None]
        assert "tune.1 (a=1)  Completed (best trial)" in result.stderr

    def test_without_the_metric_it_says_so_loudly(self):
        result = judged("log los 1 # ${{outputs.o}}", 1, 2, outputs={"o": None})
        assert (result.status, result.json["best_trial"]) == (0, None)
        assert (
            "WARNING: no trial could be ranked: no trial that completed logged 'loss' "
            "(they logged 'los'); did you mean 'los'?"
        ) in result.stderr
        assert "WARNING: the sweep's outputs are those of trial 0, only because" in result.stderr

    def test_a_sweep_fails_only_if_every_trial_does_and_keeps_its_time_limits(self):
        assert trials(command=f"[ {A} = 2 ]", search_space=choice(1, 2)).status == 0
        result = trials(
            command="echo ran; sleep 300",
            limits={"max_total_trials": 6, "timeout": 1, "trial_timeout": 100},
        )
        assert (result.status, result.stdout) == (1, "ran\n") and "timed out" in result.stderr


class TestEarlyTermination:
    def test_a_poor_trial_is_stopped_and_the_sweep_completes(self):
        command = f"log loss {A}; log loss {A}; [ {A} -lt 5 ] || sleep 300; touch outputs/end"
        policy = {"type": "bandit", "slack_amount": 1.5, "delay_evaluation": 2}
        result = judged(command, 1, 9, 2, early_termination=policy)
        children = result.json["children"]
        assert [child["status"] for child in children] == ["Completed", "Canceled", "Completed"]
        assert children[1]["error"] == "the bandit policy stopped it at report 2 of loss"
        assert (result.status, result.json["best_trial"]) == (0, children[0]["name"])
        assert "Stopped early" in result.stderr and result.json["diagnosis"] == []
        assert Path(children[2]["url"].removeprefix("file://"), "outputs/end").exists()

    def test_what_a_trial_logs_after_its_stop_stops_no_other(self):
        command = (
            f"case {A} in first) log loss 5; log loss 4;; stopped) log loss 9 1; sleep 300;; "
            "best) log loss 5 2; sleep 0.6;; esac"
        )
        policy = {"type": "bandit", "slack_amount": 0.5}
        result = judged(command, "first", "stopped", "best", early_termination=policy).json
        assert [each["status"] for each in result["children"]] == [
            "Completed",
            "Canceled",
            "Completed",
        ]
        assert result["best_trial"] == result["children"][2]["name"]

    @pytest.mark.parametrize(
        ("fields", "own", "others", "stop"),
        [
            # Microsoft's example: with a best of 0.8 and a factor of 0.2, the limit is 0.66.
            ({"slack_factor": 0.2}, [0.66], [[0.8]], 1),
            ({"slack_factor": 0.2}, [0.67], [[0.8]], None),
            ({"slack_amount": 0.2}, [0.59], [[0.8]], 1),
            ({"slack_amount": 0.2}, [0.6], [[0.8]], None),
            ({"slack_factor": 0.2, "is_minimizing": True}, [-1.21], [[-1]], 1),
            ({"slack_factor": 0.2, "is_minimizing": True}, [-1.19], [[-1]], None),
            ({"slack_factor": 0.2}, [-1], [[-1.1]], None),  # Below zero, the best still stays.
            ({"slack_factor": 0.2}, [-math.inf], [[1]], 1),
            ({"slack_amount": 1}, [5, 0], [[5, 5]], None),  # Its best so far counts.
            ({"slack_amount": 1}, [1, 2], [[1, 2, 9]], None),  # Others' later reports do not.
            ({"slack_amount": 1, "delay_evaluation": 3}, [0, 0], [[9] * 9], None),
            (
                {"slack_amount": 1, "delay_evaluation": 3, "evaluation_interval": 2},
                [0] * 9,
                [[9] * 9],
                4,
            ),
        ],
    )
    def test_bandit(self, fields, own, others, stop):
        assert Policy("bandit", **fields).first_stop(own, others) == stop

    def test_median_stopping_holds_the_best_value_against_running_averages(self):
        policy, others = Policy("median_stopping", delay_evaluation=2), [[2, 6], [4, 8], [0, 2]]
        assert policy.first_stop([2, 2], others) == 2  # The averages are 1, 2, 4 and 6.
        assert policy.first_stop([0, 3], others) is None  # Their median is now 2.75.
        assert policy.first_stop([0.1] * 3, [[0.1] * 3]) is None

    def test_truncation_stops_the_lowest_share_rounded_down(self):
        policy = Policy("truncation_selection", truncation_percentage=40)
        others = [[1], [2], [3], [4]]
        stops = [policy.first_stop([own], others) for own in (0, 1.5, 2, 2.5)]
        assert stops == [1, 1, None, None]
        assert policy.first_stop([0], [[1]]) is None
