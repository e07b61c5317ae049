"""Figures as people read them."""

_SCALES = {
    "ns": (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1)),
    "bytes": (("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1)),
}
SCALED_UNITS = tuple(_SCALES)


def quantity(value: float | None, unit: str | None = None) -> str:
    """Times and sizes are rounded to a fitting unit. Other integers keep every digit."""
    if value is None:
        return ""
    if scales := _SCALES.get(unit or ""):
        name, size = next((scale for scale in scales if abs(value) >= scale[1]), scales[-1])
        return f"{value / size:,.{2 if size > 1 else 0}f} {name}"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
