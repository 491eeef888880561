"""Draws 600 small pictures of three shapes, in a folder for each."""

import random
from pathlib import Path

from PIL import Image, ImageDraw

random.seed(0)
for shape in ("ellipse", "rectangle", "line"):
    Path("shapes", shape).mkdir(parents=True, exist_ok=True)
    for number in range(200):
        picture = Image.new("L", (24, 24))
        corners = [random.randint(2, 6) + side for side in (0, 0, 16, 16)]
        getattr(ImageDraw.Draw(picture), shape)(corners, fill=random.randint(150, 255))
        picture.save(f"shapes/{shape}/{number}.png")
