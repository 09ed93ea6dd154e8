import pytest


@pytest.fixture(params=["anthropic", "openai"])
def vendor(request):
    return request.param
