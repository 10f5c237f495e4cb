import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from svmclass.svm.solvers import machine_code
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


@pytest.fixture(scope="session", autouse=True)
def every_solver_that_ran_was_precompiled():
    """Fail if a test called a solver in a way that `svmclass.precompile` does not."""
    yield
    if not machine_code.folder().exists():  # The solvers have been edited since.
        return
    modules = [one for name, one in sys.modules.items() if name.startswith("svmclass.svm.solvers")]
    missing = {
        (name, signature)
        for module in modules
        for name, function in vars(module).items()
        if isinstance(cache := getattr(function, "_cache", None), machine_code.MachineCode)
        for signature in function.signatures
        if not cache.file_for(signature).exists()
    }
    assert not missing
