"""Growth: accuracy beside the baselines, what each feature family earns, speed and scale.

python benchmarks/growth.py [forecasts] [labels] [families] [speed] [scale] [--scale 0.1]
"""

import argparse
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from common import DATA, THREADS, measure_command, median_seconds, print_table
from synthetic import write_community

import tagfolk
from tagfolk.growth.backtest import backtest, testable_cut_offs
from tagfolk.growth.forecaster import learn
from tagfolk.growth.history import choose_scheme, history_of
from tagfolk.growth.labelled import cross_validate, growth_labels
from tagfolk.parallel import thread_limit

# The cut-off, the horizon, and the targets for the SMP score and the AUC.
SETS = {
    "travel": (date(2016, 8, 1), 365, 0.800, 0.895),
    "mathoverflow": (date(2015, 3, 1), 365, 0.667, 0.854),
    "slicer": (date(2025, 8, 1), 365, 0.873, 0.862),
    "cdnow": (date(1998, 1, 1), 180, 0.528, 0.702),
}
FAMILIES = {
    "changes": ("changes",),
    "last times": ("times",),
    "shares": ("shares",),
    "decayed intensities": ("intensities",),
    "feedback": ("feedback",),
    "points": ("points",),
    "reposts": ("reposts",),
    "length": ("length",),
    "member-document NMF": ("post factors",),
    "member-member NMF": ("member factors",),
    "PageRank and degrees": ("rank",),
}


def read(name):
    return tagfolk.read(DATA / "communities" / name)


def forecasts():
    accuracy, honesty = [], []
    for name, (cut_off, horizon, score_target, auc_target) in SETS.items():
        community = read(name)
        model = tagfolk.GrowthModel(horizon=horizon).fit(community.before(cut_off))
        found = model.evaluate(community.before(cut_off + timedelta(horizon)))
        figures, total = found.metrics, found.tables["totals"][0]
        assert figures["cut_off"] == str(cut_off)
        accuracy.append(
            {
                "Set": f"{name}, {cut_off}, {horizon}",
                "Members": found.tested,
                "Zero": found.baseline,
                "Last period": f"{figures['last_period']:.3f}, {figures['last_period_auc']:.3f}",
                "BG/NBD": f"{figures['bg_nbd']:.3f}, {figures['bg_nbd_auc']:.3f}",
                "tagfolk": f"{found.score:.4f}, {figures['auc']:.4f}",
                "Target": f"{score_target:.3f}, {auc_target:.3f}",
            }
        )
        honesty.append(
            {
                "Set": name,
                "Mean p_active": figures["mean_p_active"],
                "True rate": figures["active_rate"],
                "Coverage": figures["coverage"],
                "Pinball ratio": figures["pinball"] / figures["last_period_pinball"],
                "Top tenth's share": figures["top_tenth_share"],
                "Site total": "{expected:,.0f} ({low:,.0f} to {high:,.0f})".format(**total),
                "Actual": f"{total['actual']:,.0f}",
            }
        )
    print_table(accuracy)
    print_table(honesty)


def labels():
    community = read("smp_growth")
    history = history_of(community, choose_scheme(community, None, None))
    found = cross_validate(history, growth_labels(community), seed=0, fold_count=10)
    print_table(found.tables["models"])
    print("Target for the last row: 0.780\n")


def families():
    """Each family left out in turn. Figures are means over the latest two backtests."""
    left_out = {"nothing": (), **FAMILIES, "all but counts": sum(FAMILIES.values(), ())}
    rows = {label: {"Left out": label} for label in left_out}
    for name, horizon in (("travel_early", 180), ("slicer", 365)):
        community = read(name)
        history = history_of(community, choose_scheme(community, None, None))
        for label, without in left_out.items():
            scores = [
                backtest(history, day, learn(history, day, horizon, 0, without)).scores()
                for day in testable_cut_offs(history, horizon)[:2]
            ]
            rows[label][f"{name} score"] = float(np.mean([s["score"] for s in scores]))
            rows[label][f"{name} AUC"] = float(np.mean([s["auc"] for s in scores]))
    print_table(list(rows.values()))


def speed():
    travel = read("travel")
    tables = travel.posts, travel.events

    def train_and_predict():
        # A new community each time, so that nothing is reused.
        community = tagfolk.Community(*tables)
        return tagfolk.GrowthModel().fit(community).predict(community)

    seconds, _ = median_seconds(train_and_predict)
    labelled, start = read("smp_growth"), time.perf_counter()
    tagfolk.GrowthModel().fit(labelled)
    print_table(
        [
            {"Work": "train and predict, travel", "Seconds": seconds, "Limit": 3},
            {"Work": "train, smp_growth", "Seconds": time.perf_counter() - start, "Limit": 30},
        ]
    )


def scale(factor):
    script = (
        "import sys, tagfolk; community = tagfolk.read(sys.argv[1]);"
        f"tagfolk.GrowthModel(n_jobs={THREADS}).fit(community).predict(community, explain=True)"
    )
    rows = []
    for labelled in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            write_community(Path(folder), factor, text=False, labels=labelled)
            seconds, peak = measure_command(sys.executable, "-c", script, folder)
        size = f"{160_000 * factor:,.0f} members, {5_000_000 * factor:,.0f} events"
        rows.append({"Synthetic": size, "Labels": labelled, "Seconds": seconds, "GiB": peak})
    print_table(rows)
    print("Limits at full size: 180 s and 4 GiB\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full size")
    parser.add_argument("--threads", type=int, default=THREADS)
    options = parser.parse_args()
    parts = {work.__name__: work for work in (forecasts, labels, families, speed)}
    parts["scale"] = lambda: scale(options.scale)
    if unknown := set(options.parts) - set(parts):
        parser.error(f"{unknown.pop()} is not a part; choose from {', '.join(parts)}")
    with thread_limit(options.threads):
        for part in options.parts or parts:
            parts[part]()
