"""Azure's host names are only ever parsed here. Requests go to loopback."""

import pytest

from scripted_llm import cite_ends, error, scripted_llm
from session_recall.config import SummarySettings
from session_recall.summary.providers import provider_for, unusable
from summary_kit import recap_one, summariser

KEY = "made-up-" * 4
BEARER = {"authorization": f"Bearer {KEY}"}
RESOURCE = "https://acme.openai.azure.com"
DEPLOYMENT = "/openai/deployments/small"
VERSION = "?api-version=2024-10-21"


def settings(base_url, api_key=KEY):
    return SummarySettings(base_url=base_url, model="small", api_key=api_key)


@pytest.mark.parametrize("path", ["", "/", "/openai", "/v1", "/openai/v1/", "/openai/v1/chat/completions"])
@pytest.mark.parametrize(
    "domain", ["openai.azure.com", "services.ai.azure.com", "cognitiveservices.azure.com", "openai.azure.us"]
)
def test_a_resource_is_reached_at_its_v1_route(domain, path):
    wire = provider_for(settings(f"https://acme.{domain}{path}"))
    assert wire.url.geturl() == f"https://acme.{domain}/openai/v1/chat/completions"
    assert (wire.headers(), wire.limit_fields[0]) == (BEARER, "max_completion_tokens")


@pytest.mark.parametrize("path", [DEPLOYMENT, f"{DEPLOYMENT}/", f"{DEPLOYMENT}/chat/completions", "/"])
def test_a_deployment_keeps_its_version_and_gets_the_api_key_header(path):
    wire = provider_for(settings(RESOURCE + path + VERSION))
    assert wire.url.geturl() == f"{RESOURCE}{DEPLOYMENT}/chat/completions{VERSION}"
    assert wire.headers() == {"api-key": KEY}


def test_the_preview_version_belongs_to_the_v1_route():
    wire = provider_for(settings(f"{RESOURCE}?api-version=preview"))
    assert wire.url.geturl() == f"{RESOURCE}/openai/v1/chat/completions?api-version=preview"


def test_an_entra_token_is_sent_as_a_bearer_token():
    wire = provider_for(settings(RESOURCE + DEPLOYMENT + VERSION, "eyJmade.up.token"))
    assert wire.headers() == {"authorization": "Bearer eyJmade.up.token"}


@pytest.mark.parametrize("host", ["acme.openai.azure.com.llm.test", "vm.eastus.cloudapp.azure.com"])
def test_a_similar_host_is_an_ordinary_server(host):
    assert provider_for(settings(f"https://{host}")).url.path == "/v1/chat/completions"


def test_a_deployment_without_a_version_is_named():
    assert "?api-version=" in unusable(settings(RESOURCE + DEPLOYMENT))
    assert unusable(settings(RESOURCE + DEPLOYMENT + VERSION)) is None


async def test_a_deployment_behind_a_gateway_gets_the_key_in_both_headers():
    def deployment(request):
        return cite_ends(request) if request.headers.get("api-key") == KEY else error(401)

    async with scripted_llm(deployment) as llm:
        address = llm.base_url.removesuffix("/v1") + DEPLOYMENT + VERSION
        async with summariser(base_url=address, model="small", api_key=KEY) as engine:
            assert (await recap_one(engine)).kind == "llm"
    [request] = llm.requests
    assert request.path == f"{DEPLOYMENT}/chat/completions{VERSION}"
    assert request.headers["authorization"] == BEARER["authorization"]
