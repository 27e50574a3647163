"""What, beside the expansion, decides the code of a kernel."""

from dataclasses import dataclass

from kernel_language.case import Extent, Launch


@dataclass(frozen=True, slots=True)
class Settings:
    name: str
    cube_dim: Extent
    checked: bool


def settings_for(name: str, launch: Launch) -> Settings:
    return Settings(name, launch.cube_dim, launch.checked)


def cache_key(settings: Settings) -> str:
    """The compact text form. Settings that differ must never print alike."""
    x, y, z = settings.cube_dim
    return f"x{x}y{y}z{z}{'c' if settings.checked else 'u'}:{settings.name}"
