"""The server, on loopback. Its oracle is `predict --why` on the same records."""

import http.client
import json
import os
import random
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import COMMAND, Proviso

RULES = """labels decision: decline, review, approve
input age: integer in 0..120
input income: number optional
input home: one of rented, owned
input since: date optional
input vip: bool
input note: text optional
input flags: list optional
rule adult: forbid approve, review when age < 18
rule means: forbid approve when income < 1000.5 unless vip
rule fraud: forbid approve when note matches /stolen/i or "fraud" in flags
rule fresh: forbid decline when since > 2026-01-01 and home == owned
"""
QUOTA = "rule quota per home: require count(label == approve) <= 10\n"
GOOD = dict(age=40, income=9000, home="owned", since="2020-01-01", vip=True, note="fine", flags=[])
GOOD |= dict(score=3.5, region="east")


def record(draw):
    return {
        "age": draw.choice([12, 18, 40, 70.0]),
        "income": draw.choice([None, 1000.49, 1000.5, 9e3, "2000"]),
        "home": draw.choice(["rented", "owned", " Owned"]),
        "since": draw.choice([None, "2025-12-31", "2026-01-02", "2 Jan 2026"]),
        "vip": draw.choice([True, False, "no", 1]),
        "note": draw.choice([None, "", "NA", "STOLEN car", 'fine\n}\\"', "é"]),
        "flags": draw.choice([None, [], ["fraud"], "late; fraud"]),
        "score": draw.choice([None, draw.gauss(0, 2)]),
        "region": draw.choice(["east", "west", None]),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    proviso, draw = Proviso(tmp_path_factory.mktemp("served")), random.Random(0)
    rows = [record(draw) | {"score": draw.gauss(0, 2)} for _ in range(300)]
    for row in rows:
        row["decision"] = ["decline", "review", "approve"][(row["score"] > -1) + (row["score"] > 0)]
    proviso.write("d.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    plain = RULES.replace("input flags: list optional\n", "").replace(' or "fraud" in flags', "")
    for name, rules in {"lists": RULES, "plain": plain, "quota": plain + QUOTA}.items():
        proviso.write(f"{name}.req", rules)
        features = "--features", "score,region,age"
        proviso(
            "train", f"{name}.req", "d.jsonl", "-o", f"{name}.pvm", *features, "--engine=interpret"
        )
    return proviso


class Server:
    def __init__(self, process):
        self.process = process
        self.address = urlsplit(process.stdout.readline().strip())
        assert self.address.port, process.stderr.read()

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.address.port, timeout=60))

    def ask(self, path, body=None, headers=None, method=None):
        with self.connect() as connection:
            connection.request(
                method or ("GET" if body is None else "POST"), path, body, headers or {}
            )
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.headers[
            "Content-Type"
        ] else text

    def predict(self, value):
        status, answer = self.ask("/predict", json.dumps(value))
        assert status == 200, answer
        return answer


@contextmanager
def serving(folder, model, *options, token=""):
    with subprocess.Popen(
        [COMMAND, "serve", model, "--port", "0", "--engine", "interpret", *map(str, options)],
        cwd=folder.folder,
        env={**os.environ, "PROVISO_TOKEN": token},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            server = Server(process)
            yield server
        finally:
            process.terminate()
        server.log = process.stderr.read()
        assert process.wait() in (0, -signal.SIGKILL), server.log


@pytest.mark.parametrize("model", ["plain.pvm", "lists.pvm"])
def test_answers_are_those_of_predict(folder, model):
    draw = random.Random(1)
    records = [record(draw) for _ in range(250)]
    folder.write("asked.jsonl", "".join(json.dumps(each) + "\n" for each in records))
    more = "--proba", "--reasons", 2
    rows = folder.rows(
        "predict", model, "asked.jsonl", "--why", *more, "--engine=interpret", status=1
    )
    assert {row["status"] for row in rows} == {"ok", "none"}

    def same(answer, row):
        assert list(answer) == list(row)
        for key, value in answer.items():
            if isinstance(value, int | float):
                assert value == pytest.approx(float(row[key]), abs=1e-6)
            else:
                assert (value or "") == row[key]

    with serving(folder, model, *more) as server:
        status, answers = server.ask("/predict", json.dumps(records, indent=2))
        for each, answer, row in zip(records, answers, rows, strict=True):
            same(answer, row)
            same(server.predict(each), row | {"row": 1})
            same(server.predict({k: v for k, v in each.items() if v is not None}), row | {"row": 1})
        assert server.predict([]) == [] and server.predict([records[0]]) == answers[:1]
        metrics = dict(x.rsplit(" ", 1) for x in server.ask("/metrics")[1].splitlines())
    none = sum(row["status"] == "none" for row in rows)
    assert int(metrics['proviso_rows_total{status="none"}']) == 3 * none + (
        rows[0]["status"] == "none"
    )
    assert metrics['proviso_requests_total{code="200"}'] == "503"


def test_bad_input_is_refused_with_its_cause_and_never_logged(folder):
    def changed(**cells):
        return json.dumps(GOOD | cells)

    good = changed()
    cases = [
        (changed(age="secret"), 422, "`age`: `secret` is not a number"),
        (changed(age=121), 422, "`age`"),
        (changed(age=1.5), 422, "not a whole number"),
        (changed(age=None), 422, "`age`"),
        (changed(home="secret"), 422, "`home`"),
        (changed(home={"secret": 1}), 422, "`home`"),
        (good.replace("9000", "1e999"), 422, "`income`"),
        (good.replace('"age": 40,', ""), 422, "`age`"),
        (good.replace('"age": 40', '"age": 40, "age": 4'), 422, "twice"),
        (f"[{good}, {changed(vip='secret')}]", 422, "row 2"),
        (good.replace('"fine"', "secret"), 422, "a value should come"),
        (good.replace("fine", "a\nb"), 422, "control character"),
        (good.encode().replace(b"fine", b"\xff"), 422, "UTF-8"),
        (changed(x=json.loads("[" * 99 + "]" * 99)), 413, "nested"),
        ("{}", 422, "`age`"),
        ("", 400, "it ends"),
        ("age\nsecret\n", 400, "at byte 1"),
        ("[1]", 400, "at byte 2"),
        (good[:-1], 400, "ends within"),
        (good + good, 400, "should end"),
        (good + "\0", 400, "should end"),
        (f"[{good},]", 400, "`{` should come"),
        (f"[{good}", 400, "`,` or `]`"),
        ("[" + "{}," * 10_000 + "{}]", 413, "10,000 rows"),
        (" " * (8 << 20) + good, 413, "8 MB"),
        (iter([b" " * (1 << 20)] * 9), 413, "8 MB"),
    ]
    with serving(folder, "plain.pvm") as server:
        for body, code, cause in cases:
            status, answer = server.ask("/predict", body)
            assert status == code and cause in answer["error"], (cause, answer)
        assert server.ask("/secret")[0] == 404
        assert server.ask("/predict")[0] == server.ask("/health", "{}")[0] == 405
        assert server.ask("/predict", good, {"Origin": "null"})[0] == 403
        assert server.ask("/predict", good, {"Content-Encoding": "gzip"})[0] == 415
        assert server.ask("/predict", b"\xef\xbb\xbf" + good.encode())[1]["prediction"] == "approve"
    assert server.log == ""


def test_the_description_has_the_record(folder):
    with serving(folder, "lists.pvm") as server:
        assert server.address.hostname == "127.0.0.1"
        assert server.ask("/health") == (200, {"status": "ok"})
        schema = server.ask("/openapi.json")[1]["components"]["schemas"]["Record"]
    assert set(schema["properties"]) == set(GOOD) and schema["required"] == ["age", "home", "vip"]
    assert schema["properties"]["age"] == {"type": "integer", "minimum": 0, "maximum": 120}
    assert schema["properties"]["home"]["enum"] == ["rented", "owned"]


def test_a_token_guards_all_but_health(folder):
    refused = folder("serve", "plain.pvm", "--host=0.0.0.0", status=2, env={"PROVISO_TOKEN": " "})
    assert "PROVISO_TOKEN" in refused.stderr
    with serving(folder, "plain.pvm", token="open") as server:
        assert server.ask("/health")[0] == 200
        for given in ("", "Bearer ", "Bearer ope", "Bearer openopen", "Basic open", "Bearer open"):
            for path, body in (("/predict", json.dumps(GOOD)), ("/metrics", None)):
                status, _ = server.ask(path, body, {"Authorization": given})
                assert status == (200 if given == "Bearer open" else 401)
        taken = folder("serve", "plain.pvm", "--port", server.address.port, status=2)
        assert "in use" in taken.stderr


def test_stopping_finishes_a_request_under_way(folder):
    body = json.dumps(GOOD).encode()
    with serving(folder, "plain.pvm") as server, server.connect() as idle, server.connect() as slow:
        idle.connect()
        slow.request("POST", "/predict", body[:9], {"Content-Length": len(body)})
        assert server.ask("/health")[0] == 200
        server.process.terminate()
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                socket.create_connection(("127.0.0.1", server.address.port)).close()
                time.sleep(0.01)
        time.sleep(0.2)
        slow.send(body[9:])
        assert json.load(slow.getresponse())["prediction"] == "approve"
        assert server.process.wait(10) == 0


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


def test_connections_past_the_limit_are_closed_until_one_is_free(folder):
    with serving(folder, "plain.pvm") as server, ExitStack() as stack:
        held = [stack.enter_context(server.connect()) for _ in range(256)]
        for connection in held:
            connection.request("GET", "/health")
            assert json.load(connection.getresponse()) == {"status": "ok"}
        with pytest.raises(ConnectionError):
            server.ask("/health")
        held[0].close()
        for _ in range(1000):
            with suppress(ConnectionError):
                assert server.predict(GOOD)["prediction"] == "approve"
                return
            time.sleep(0.01)
        pytest.fail("the closed connection's place was never given to another")


@pytest.mark.exhaustive
def test_idle_and_trickling_connections_are_closed_and_a_busy_one_is_not(folder):
    with (
        serving(folder, "plain.pvm") as server,
        server.connect() as idle,
        server.connect() as trickling,
        server.connect() as busy,
    ):
        idle.connect()
        trickling.request("POST", "/predict", b"", {"Content-Length": 999})
        for _ in range(8):  # past the 30 seconds
            time.sleep(4)
            with suppress(ConnectionError):
                trickling.send(b" ")
            busy.request("GET", "/health")
            assert json.load(busy.getresponse()) == {"status": "ok"}
        trickling.sock.settimeout(20)  # Mere idleness would take longer.
        assert is_closed(trickling.sock) and is_closed(idle.sock)


def test_without_a_ledger_a_request_is_the_batch(folder):
    with serving(folder, "quota.pvm") as server:
        assert [x["prediction"] for x in server.predict([GOOD] * 12)].count("approve") == 10
    assert "`quota`" in server.log and "--ledger" in server.log


@pytest.mark.slow
def test_eight_clients_and_killed_servers_keep_the_limit(folder, tmp_path):
    options = "--ledger", tmp_path / "l.db", "--id", "id"
    sent = []

    def ask(server, id):
        return server.predict(GOOD | {"id": id, "home": ["rented", "owned"][id % 2]})

    def client(server, draw):
        try:
            while True:
                id = draw.randrange(60)
                sent.append((id, ask(server, id)))
        except (OSError, http.client.HTTPException):
            pass

    for seed in range(5):
        with (
            serving(folder, "quota.pvm", *options) as one,
            serving(folder, "quota.pvm", *options) as other,
            ThreadPoolExecutor(8) as pool,
        ):
            before = len(sent)
            draws = [random.Random(8 * seed + i) for i in range(8)]
            clients = [pool.submit(client, [one, other][i % 2], draws[i]) for i in range(8)]
            while len(sent) < before + 15 + seed and not any(x.done() for x in clients):
                time.sleep(0.001)
            one.process.kill()
            other.process.kill()
            assert [each.result() for each in clients] == [None] * 8
    with serving(folder, "quota.pvm", *options) as server:
        final = [ask(server, id) for id in range(60)]
        assert server.ask("/predict", json.dumps(GOOD))[0] == 422
        (tmp_path / "l.db").rename(tmp_path / "moved.db")
        assert server.ask("/predict", json.dumps(GOOD | {"id": "new"}))[0] == 503
    assert all(answer == final[id] for id, answer in sent)
    for half in (final[::2], final[1::2]):
        assert [x["prediction"] for x in half].count("approve") == 10


@pytest.mark.slow
def test_requests_leave_no_file_open(folder):
    with serving(folder, "plain.pvm") as server:
        files = Path(f"/proc/{server.process.pid}/fd")
        before = len(list(files.iterdir()))
        for body in [json.dumps(GOOD), "{", json.dumps([GOOD | {"age": -1}])] * 50:
            server.ask("/predict", body)
            with server.connect() as dropped:
                dropped.request("POST", "/predict", body, {"Content-Length": 999})
        deadline = time.monotonic() + 20
        while len(list(files.iterdir())) > before and time.monotonic() < deadline:
            time.sleep(0.01)
        assert len(list(files.iterdir())) == before
