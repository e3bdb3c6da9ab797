import socket

import httpx
import pytest
from starlette.responses import PlainTextResponse

from session_recall.errors import RecallError
from session_recall.web.guard import guarded
from session_recall.web.server import run

TOKEN = "correct horse"
BEARER = {"authorization": f"Bearer {TOKEN}"}
INSIDE = PlainTextResponse("inside")


def client(host="127.0.0.1", token=None, allowed_hosts=()):
    app = guarded(INSIDE, host=host, token=token, allowed_hosts=allowed_hosts)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost:8000")


@pytest.mark.parametrize("listens_on", ["127.0.0.1", "0.0.0.0"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "127.0.0.1:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "LOCALHOST"}, 200),
        ({"host": "recall.example:9"}, 200),
        ({"host": "other.example"}, 421),
        ({"host": "localhost.other.example"}, 421),
        ({"host": "other.example@localhost"}, 421),
        ({"host": "0.0.0.0:8000"}, 421),
        ({"host": "localhost:port"}, 421),
        ({"host": ""}, 421),
        ({"origin": "http://localhost:8000"}, 200),
        ({"origin": "https://recall.example"}, 200),
        ({"origin": "http://recall.example:3000"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "http://other.example:8000"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://["}, 403),
        ({"sec-fetch-site": "same-site", "sec-fetch-dest": "image"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),
    ],
)
async def test_host_and_origin_are_checked_on_every_address(listens_on, headers, status):
    async with client(listens_on, TOKEN, ["Recall.example"]) as http:
        for path in ("/", "/mcp", "/healthz"):
            assert (await http.get(path, headers=BEARER | headers)).status_code == status


async def test_a_post_from_elsewhere_is_refused_even_without_an_origin():
    async with client() as http:
        headers = {"sec-fetch-site": "same-site", "sec-fetch-dest": "document"}
        assert (await http.post("/summary", headers=headers)).status_code == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "recall.example"])
@pytest.mark.parametrize("token", [None, "", " \n"])
def test_an_address_that_others_can_reach_needs_a_token(host, token):
    with pytest.raises(RecallError, match="SESSION_RECALL_TOKEN"):
        client(host, token)


@pytest.mark.parametrize("given", [b"", b"Bearer", b"Bearer correct", b"Basic correct horse", b"Bearer \xe9"])
async def test_everything_but_the_health_check_needs_the_token(given):
    async with client(token=f"{TOKEN}\n") as http:
        for path in ("/", "/mcp", "/static/page.js", "/healthz/", "/sign-in"):
            refused = await http.get(path, headers={"authorization": given})
            assert refused.status_code == 401
            assert refused.headers["www-authenticate"].startswith("Bearer")
            assert (await http.get(path, headers=BEARER)).text == "inside"
        assert (await http.get("/healthz")).text == "inside"


async def test_the_cookie_opens_the_page_but_not_mcp_and_not_after_the_token_changes():
    async with client(token=TOKEN) as http, client(token="another") as changed:
        assert "set-cookie" not in (await http.post("/sign-in", data={"token": "é"})).headers
        cookie = (await http.post("/sign-in", data={"token": TOKEN})).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "horse" not in cookie
        assert (await http.get("/")).text == "inside"
        assert (await http.post("/mcp")).status_code == 401
        assert (await changed.get("/", headers={"cookie": cookie.partition(";")[0]})).status_code == 401


@pytest.mark.parametrize("target", ["//other.example", "/\\other.example", "https://other.example", "/\t/x"])
async def test_signing_in_never_leads_off_the_site(target):
    async with client(token=TOKEN) as http:
        assert (await http.post("/sign-in", data={"token": TOKEN, "next": target})).headers["location"] == "/"


async def test_an_oversized_sign_in_is_refused():
    async with client(token=TOKEN) as http:
        assert (await http.post("/sign-in", content=b"x" * 100_000)).status_code == 413


async def test_the_lifespan_reaches_the_application():
    seen = []

    async def app(scope, receive, send):
        seen.append(scope["type"])

    await guarded(app, host="::1", token=TOKEN, allowed_hosts=())({"type": "lifespan"}, None, None)
    assert seen == ["lifespan"]


async def test_a_port_that_cannot_be_had_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(RecallError, match="is in use"):
        await run(INSIDE, "127.0.0.1", taken.getsockname()[1])
    with pytest.raises(RecallError, match="65535"):
        await run(INSIDE, "127.0.0.1", 70_000)


def test_a_port_in_the_host_is_named_as_the_mistake():
    with pytest.raises(RecallError, match="--port 9876"):
        guarded(INSIDE, host="127.0.0.1:9876", token=None, allowed_hosts=())
