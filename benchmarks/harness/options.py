import argparse
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Options:
    data: Path
    quick: bool = False
    dump: Path | None = None

    def size(self, full: int, *, quick: int) -> int:
        return quick if self.quick else full

    def write_dump(self, name: str, rows: Iterable[object]) -> None:
        """As JSON lines, for a reader to judge."""
        if self.dump:
            self.dump.mkdir(parents=True, exist_ok=True)
            lines = (f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
            (self.dump / f"{name}.jsonl").write_text("".join(lines), "utf-8")


def argument_parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program)
    parser.add_argument("--quick", action="store_true", help="small sizes, to try a benchmark")
    parser.add_argument(
        "--data",
        type=Path,
        default=CHECKOUT.parent / "shared/data",
        help="the folder with the data sets (default: ../shared/data)",
    )
    parser.add_argument(
        "--dump", type=Path, metavar="FOLDER", help="where to write what a reader has to judge"
    )
    return parser
