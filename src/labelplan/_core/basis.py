"""What a result rests on, in sentences for its reader."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Basis:
    measured: tuple[str, ...] = ()
    modelled: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __add__(self, other: "Basis") -> "Basis":
        return Basis(
            self.measured + other.measured,
            self.modelled + other.modelled,
            self.assumed + other.assumed,
            self.warnings + other.warnings,
        )
