import pytest

from tests.releases.frozen import releases


@pytest.fixture(scope="module", params=releases(), ids=lambda release: release.name)
def release(request):
    return request.param
