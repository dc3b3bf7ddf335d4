from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Options:
    data: Path
    quick: bool = False

    def size(self, full: int, *, quick: int) -> int:
        return quick if self.quick else full
