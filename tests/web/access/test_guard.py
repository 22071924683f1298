import json
import os
import re
import stat

import pytest

from farmcam.capture.pause import paused
from farmcam.web import app
from farmcam.web.access import credentials
from farmcam.web.access.guard import MAX_BODY_BYTES, SESSION_COOKIE
from farmcam.web.access.throttle import FREE_TRIES
from tests.web.site import PASSWORD, visiting


@pytest.fixture
def locked(home):
    credentials.set_password(home, PASSWORD)


def routes(method):
    """Every route that the site has, so that a new one is tested without being listed."""
    found = [route for module in (*app.PAGES, *app.DESCRIBED) for route in module.router.routes]
    paths = [route.path.replace("{station}", "rail") for route in found if method in route.methods]
    return [re.sub(r"\{\w+\}", "1", path.replace("{kind}", "csv")) for path in paths]


def test_with_a_password_every_route_but_the_login_is_closed(home, locked, herd, visitor):
    token = visitor.open("/login").forms[0].fields["csrf_token"]
    closed = [(method, path) for method in ("GET", "POST") for path in routes(method)]
    closed = [(method, path) for method, path in closed if path not in ("/login", "/static/1")]
    assert len(closed) > 30
    for method, path in [*closed, ("GET", "/api/openapi.json"), ("HEAD", "/")]:
        answer = visitor.request(method, path, data={"csrf_token": token}, follow_redirects=False)
        if path.startswith(("/api/", "/metrics")):
            assert answer.status_code == 401, path
        else:
            assert answer.headers["location"].startswith("/login?back="), path
    assert not paused(home, "rail")


def test_login_returns_to_the_page_asked_for_and_logout_ends_the_session(locked, herd, visitor):
    page = visitor.press(visitor.open("/herd?q=412"), "Log in", password=PASSWORD)
    assert "Daisy" in page.text and "0777" not in page.text
    assert visitor.get("/photos/gallery/1.jpg").headers["content-type"] == "image/jpeg"
    assert visitor.get("/api/v1/cows").status_code == 401
    secret = visitor.cookies[SESSION_COOKIE]
    visitor.press(page, "Log out")
    assert visitor.get("/", headers={"Cookie": f"{SESSION_COOKIE}={secret}"}).url.path == "/login"


def test_a_session_outlasts_a_restart_but_not_a_new_password_or_its_age(home, locked, visitor):
    visitor.log_in()
    with visiting(home) as restarted:
        restarted.cookies = visitor.cookies
        assert restarted.open("/").url.path == "/"
    credentials.set_password(home, "another password")
    assert visitor.open("/").url.path == "/login"
    assert visitor.log_in("another password").url.path == "/"
    for session in (home.state / "web-sessions").iterdir():
        os.utime(session, (0, 0))
    assert visitor.open("/").url.path == "/login"


def test_guessing_is_throttled_even_when_the_guess_is_right(locked, visitor):
    assert [visitor.log_in("wrong").status for _ in range(FREE_TRIES)] == [401] * FREE_TRIES
    page = visitor.log_in()
    assert page.status == 429 and "Too many tries" in page.text and SESSION_COOKIE not in visitor.cookies


def test_a_token_reads_until_it_is_revoked_and_never_changes_anything(home, herd, visitor, farmcam):
    farmcam("password", "--home", home.root, input=f"{PASSWORD}\n")
    token = farmcam("token", "create", "grafana", "--home", home.root).stdout.strip()
    file = credentials.credentials_file(home)
    assert json.loads(file.read_text())["password_hash"].startswith("$argon2id$")
    assert token not in file.read_text() and stat.S_IMODE(file.stat().st_mode) == 0o600
    bearer = {"Authorization": f"Bearer {token}"}
    for path in ("/api/v1/cows", "/metrics", "/photos/gallery/1.jpg", "/download/herd.csv"):
        assert visitor.get(path, headers=bearer, follow_redirects=False).status_code == 200
        assert visitor.get(path, headers={"Authorization": f"Bearer {token}x"}).status_code == 401
    assert visitor.post("/stations/rail/pause", headers=bearer).status_code == 401
    assert "grafana" in farmcam("token", "list", "--home", home.root).stdout
    farmcam("token", "revoke", "grafana", "--home", home.root)
    assert visitor.get("/metrics", headers=bearer).status_code == 401
    assert visitor.log_in().url.path == "/"


def test_a_short_password_or_a_mistyped_home_is_refused(home, farmcam):
    assert "8 to" in farmcam("password", "--home", home.root, input="short\n", check=False).stderr
    assert "no farm" in farmcam("password", "--home", home.root / "x", input=PASSWORD, check=False).stderr
    assert not list(home.root.rglob("web-access.json"))


def test_the_site_closes_when_its_password_is_damaged_or_gone(home, locked):
    with home.settings_file.open("a") as file:
        file.write('[web]\nhosts = ["barn.example"]\n')
    with visiting(home) as visitor:
        credentials.credentials_file(home).write_text("{")
        assert visitor.get("/").status_code == 503
        credentials.credentials_file(home).unlink()
        assert visitor.get("/").status_code == 403


def test_without_a_password_only_this_pc_gets_in(visitor):
    assert visitor.get("/").status_code == visitor.head("/").status_code == 200
    assert visitor.get("/", headers={"Host": "other.example"}).status_code == 400
    assert visitor.get("/", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 403


def test_every_form_needs_its_token_and_its_own_page(home, visitor):
    fields = visitor.open("/").forms[0].fields
    for path in routes("POST"):
        assert visitor.post(path).status_code == 403, path
    for sent, headers in [
        ({"csrf_token": "é" * 43}, {}),
        (fields, {"Cookie": ""}),
        (fields, {"Origin": "http://127.0.0.1:3000"}),
        (fields, {"Origin": "null"}),
        (fields, {"Sec-Fetch-Site": "same-site"}),
    ]:
        assert visitor.post("/stations/rail/pause", data=sent, headers=headers).status_code == 403, headers
    assert not paused(home, "rail")
    visitor.post("/stations/rail/pause", data=fields, headers={"Origin": "http://127.0.0.1"})
    assert paused(home, "rail")


def test_a_form_never_leads_to_another_site(visitor):
    for back in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
        assert visitor.get("/login", params={"back": back}, follow_redirects=False).headers["location"] == "/"


def test_oversized_requests_are_refused(visitor):
    assert visitor.post("/login", content=b"x" * (MAX_BODY_BYTES + 1)).status_code == 413
    assert visitor.post("/login", content=iter([b"x" * MAX_BODY_BYTES, b"x"])).status_code == 413
    assert visitor.get("/herd?q=" + "4" * 5000).status_code == 414
