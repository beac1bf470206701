"""Which server gets which secret, and by which way. The secrets are invented."""

import sys

import pytest
from autolabel.asking import KEY, ask, is_right, truth
from llm_mock import MockServer, completion

import labelplan
from labelplan._autolabel import Labeller

pytestmark = pytest.mark.usefixtures("surroundings")

OPENAI = "https://api.openai.com/v1"
SECRETS = {
    "OPENAI_API_KEY": "secret-key",
    "OPENAI_ADMIN_KEY": "secret-admin",
    "OPENAI_ORG_ID": "secret-org",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-One: secret-1\nX-Two: secret:2\n",
}


@pytest.fixture(autouse=True)
def secrets(surroundings, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def headers_for(monkeypatch):
    """The headers of a request to an address. It is answered in this process, with no socket."""
    import httpx2

    sent = []

    def answer(transport, request):
        sent.append(request.headers)
        return httpx2.Response(200, text=completion("neutral").body)

    def headers(address):
        with MockServer(truth) as server:
            assert ask(server, 1, base_url=address).labelled == 1
        return sent.pop()

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", answer)
    return headers


@pytest.mark.parametrize("own", ["", KEY])
def test_another_server_gets_only_our_own_key(own, monkeypatch):
    if own:
        monkeypatch.setenv("LABELPLAN_API_KEY", own)
    with MockServer(truth) as server:
        ask(server, 1)
    assert "secret" not in str(server.headers)
    assert server.headers[0].get("authorization", "") == (own and f"Bearer {own}")


@pytest.mark.parametrize(
    "address", [OPENAI, "HTTPS://API.OpenAI.com:443/v1/", "https://eu.api.openai.com/v1"]
)
def test_openai_gets_its_own_secrets(address, headers_for):
    assert {name: one for name, one in headers_for(address).items() if "secret" in one} == {
        "authorization": "Bearer secret-key",
        "openai-organization": "secret-org",
        "openai-project": "secret-project",
        "x-one": "secret-1",
        "x-two": "secret:2",
    }


def test_our_own_key_comes_first_at_openai(headers_for, monkeypatch):
    monkeypatch.setenv("LABELPLAN_API_KEY", KEY)
    assert headers_for(OPENAI)["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    "address",
    [
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.example/v1",
        "https://myapi.openai.com/v1",
        "https://api-openai.com/v1",
        "https://api.\N{CYRILLIC SMALL LETTER O}penai.com/v1",
        "https://gateway.example/api.openai.com/v1",
    ],
)
def test_a_look_alike_gets_none(address, headers_for):
    assert not [value for value in headers_for(address).values() if "secret" in value]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "secret…"),
        ("OPENAI_CUSTOM_HEADERS", "X-One: secret…"),
        ("OPENAI_CUSTOM_HEADERS", "a secret: 1"),
        ("ALL_PROXY", "socks4://me:secret@127.0.0.1"),
        ("SSL_CERT_FILE", "absent.pem"),
    ],
)
def test_a_bad_variable_is_named_and_not_repeated(name, value, headers_for, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(labelplan.InputError, match=name) as caught:
        headers_for(OPENAI)
    assert "secret" not in str(caught.value)


def test_a_socks_proxy_is_used(monkeypatch):
    monkeypatch.setattr(Labeller, "is_local", False)
    with MockServer(truth) as direct, MockServer(truth, socks=True) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5").removesuffix("/v1"))
        assert is_right(ask(direct), 6)
    assert (len(proxy.texts), len(direct.texts)) == (6, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot connect to 0.0.0.0")
def test_the_address_that_a_local_server_prints_needs_no_proxy(monkeypatch):
    with MockServer(truth) as server, MockServer(truth) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        assert is_right(ask(server, base_url=server.url.replace("127.0.0.1", "0.0.0.0")), 6)


@pytest.mark.parametrize(
    ("host", "is_local"),
    [
        *[(host, True) for host in ["[::]", "127.1", "[::ffff:127.0.0.1]", "LLM.localhost."]],
        *[(host, False) for host in ["localhost.example", "127.0.0.1.example", "192.0.2.1"]],
    ],
)
def test_every_name_for_this_machine_is_local(host, is_local):
    assert Labeller(model="m", base_url=f"http://{host}", classes=("a", "b")).is_local is is_local
