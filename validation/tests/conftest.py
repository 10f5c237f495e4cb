"""The main suite's settings: slow tests run only on request, and Nipype stays off the network."""

from tests.conftest import pytest_collection_modifyitems  # noqa: F401
