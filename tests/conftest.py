import os

import pytest
from hypothesis import HealthCheck, settings

from tests.real_data import DATA
from tests.support import unavailable

# Nipype would check its version over the network.
os.environ["NIPYPE_NO_ET"] = os.environ["NO_ET"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    max_examples=40,
    # Either of these would fail a test for running on a slow machine.
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    if not os.environ.get("SVMCLASS_TEST_EVERYTHING"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow; set SVMCLASS_TEST_EVERYTHING=1"))


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not DATA.is_dir():
        unavailable(f"no real data in {DATA}; set SVMCLASS_TEST_DATA")
    return DATA.resolve()
