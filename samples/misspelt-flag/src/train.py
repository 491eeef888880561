"""Learns the exponent in Kepler's third law, period = distance ** exponent, by gradient descent."""

import argparse
import math

parser = argparse.ArgumentParser()
parser.add_argument("--learning-rate", type=float, required=True)
args = parser.parse_args()

# Each planet's distance from the Sun in astronomical units, and its period in years.
ORBITS = [(0.387, 0.241), (0.723, 0.615), (1.524, 1.881), (5.203, 11.86), (9.537, 29.45)]

exponent = 0.0
for epoch in range(1, 21):
    for distance, period in ORBITS:
        error = exponent * math.log(distance) - math.log(period)
        exponent -= args.learning_rate * error * math.log(distance)
    if epoch % 5 == 0:
        print(f"epoch {epoch}: the exponent is {exponent:.3f}")
