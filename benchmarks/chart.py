"""The ratios as a bar chart. Its colours read on a light page and on a dark one."""

import math

_LABELS, _BARS, _ROW = 150, 480, 24


def svg(ratios: list[tuple[str, str, float, float]]) -> str:
    """Takes each case's name, peer, ratio and target. The scale is logarithmic, and starts at the peer's speed."""
    top = math.log(max(max(ratio, target) for _, _, ratio, target in ratios))

    def x(ratio: float) -> float:
        return round(_LABELS + _BARS * max(math.log(ratio), 0) / top, 1)

    marks = ['<text x="8" y="16">Times as fast as the peer, on a log scale. The tick is the target.</text>']
    for number, (name, peer, ratio, target) in enumerate(ratios):
        y = 30 + number * _ROW
        marks += [
            f'<text x="{_LABELS - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
            f'<rect x="{_LABELS}" y="{y}" width="{x(ratio) - _LABELS:.1f}" height="16" fill="#3b8ea5"/>',
            f'<rect x="{x(target)}" y="{y - 2}" width="2" height="20" fill="#e0812b"/>',
            f'<text x="{max(x(ratio), x(target)) + 8:.1f}" y="{y + 13}">{ratio:.1f}x {peer}</text>',
        ]
    size = f'width="{_LABELS + _BARS + 150}" height="{36 + len(ratios) * _ROW}"'
    style = 'font-family="sans-serif" font-size="13" fill="#77808a"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *marks, "</svg>\n"])
