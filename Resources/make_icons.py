"""Draw the icons of the extension and its modules: python Resources/make_icons.py"""

import math
from pathlib import Path

from PIL import Image, ImageDraw

CHECKOUT = Path(__file__).parents[1]
CANVAS, ICON = 1024, 128
NAVY, GRAY, YELLOW, VERMILION, SKY, WHITE = "#17233b", "#56627a", "#ffd61a", "#e65e00", "#57b5e8", "#ffffff"


def blob(draw: ImageDraw.ImageDraw, x: float, y: float, radius: float, color: str) -> None:
    angles = [math.radians(degrees) for degrees in range(360)]
    reaches = [radius * (1 + 0.07 * math.sin(3 * angle + 1) + 0.04 * math.cos(5 * angle)) for angle in angles]
    draw.polygon([(x + r * math.cos(a), y + r * math.sin(a)) for r, a in zip(reaches, angles, strict=True)], color)


def ring(draw: ImageDraw.ImageDraw, x: float, y: float, radius: float) -> None:
    blob(draw, x, y, radius, YELLOW)
    blob(draw, x, y, 0.52 * radius, NAVY)


def extension(draw: ImageDraw.ImageDraw) -> None:
    draw.ellipse((170, 100, 854, 924), GRAY, WHITE, 28)
    draw.line((512, 120, 512, 904), NAVY, 20)
    ring(draw, 610, 440, 190)


def ensemble(draw: ImageDraw.ImageDraw) -> None:
    ring(draw, 490, 490, 350)
    for x, y, color in ((680, 310, VERMILION), (290, 660, VERMILION), (850, 850, SKY)):
        draw.circle((x, y), 95, color, WHITE, 20)


def longitudinal(draw: ImageDraw.ImageDraw) -> None:
    for x, radius in ((230, 165), (520, 80), (790, 130)):
        ring(draw, x, 750, radius)
    points = [(230, 190), (520, 450), (790, 300)]
    draw.line(points, SKY, 50, "curve")
    for point in points:
        draw.circle(point, 66, WHITE)


def main() -> None:
    icons = {
        "Resources/Icons/GBMVolumetry.png": extension,
        "GBMEnsemble/Resources/Icons/GBMEnsemble.png": ensemble,
        "GBMLongitudinal/Resources/Icons/GBMLongitudinal.png": longitudinal,
    }
    for name, paint in icons.items():
        image = Image.new("RGBA", (CANVAS, CANVAS))
        draw = ImageDraw.Draw(image)
        draw.rounded_rectangle((0, 0, CANVAS - 1, CANVAS - 1), 180, NAVY)
        paint(draw)
        (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
        image.resize((ICON, ICON), Image.Resampling.LANCZOS).save(CHECKOUT / name, optimize=True)


if __name__ == "__main__":
    main()
