import asyncio

import pytest

from histories import everyday, marathon, opened, outsized


def built(factory, sessions):
    async def build():
        async with opened(folder, *sessions):
            pass

    folder = factory.mktemp("history")
    asyncio.run(build())
    return folder


@pytest.fixture(scope="session")
def everyday_folder(tmp_path_factory):
    return built(tmp_path_factory, everyday())


@pytest.fixture(scope="session")
def large_folder(tmp_path_factory):
    return built(tmp_path_factory, [*everyday(), marathon(), *outsized()])


@pytest.fixture
async def ask(everyday_folder):
    async with opened(everyday_folder) as asker:
        yield asker


@pytest.fixture
async def ask_large(large_folder):
    async with opened(large_folder) as asker:
        yield asker
