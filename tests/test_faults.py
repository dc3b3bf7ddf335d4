import pytest

from benchmarks import faults

pytestmark = [pytest.mark.full, pytest.mark.model]


@pytest.mark.parametrize("database", faults.DATABASES)
def test_no_fault_costs_an_acknowledged_write(database):
    table = faults.survive(database, quick=True)

    assert not table.missed, str(table)
