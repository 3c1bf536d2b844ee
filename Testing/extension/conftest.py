from host.fixtures import desktop, pytest_runtest_call

__all__ = ["desktop", "pytest_runtest_call"]
