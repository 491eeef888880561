"""Weighs each planet from the orbits of its moons."""

import argparse
import csv
import math
import statistics
from pathlib import Path

GRAVITATION = 6.6743e-11


def mass_kg(moon: dict[str, str]) -> float:
    radius = float(moon["semi_major_axis_km"]) * 1000
    period = float(moon["period_days"]) * 86400
    return 4 * math.pi**2 * radius**3 / (GRAVITATION * period**2)


parser = argparse.ArgumentParser()
parser.add_argument("--moons", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

rows = ["planet,mass_kg"]
for table in sorted(args.moons.glob("*.csv")):
    estimates = [mass_kg(moon) for moon in csv.DictReader(table.read_text().splitlines())]
    mass = statistics.mean(estimates)
    print(f"{table.stem:8} {mass:.3e} kg, from {len(estimates)} moons")
    rows.append(f"{table.stem},{mass:.3e}")
(args.out / "masses.csv").write_text("\n".join(rows) + "\n")
