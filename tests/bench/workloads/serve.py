"""One-row requests on loopback over 16 connections, against FastAPI with LightGBM."""

import json
import re
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import IO, cast

import lightgbm

from tests.bench.frame import BUILD, Bench, in_turn
from tests.bench.tree_races import read

RULES = "labels defaulted: 0, 1\n" + "".join(
    f"input pay_{month}: integer\nrule arrears_{month}: forbid 0 when pay_{month} >= 6\n"
    for month in range(1, 7)
)
PEER = """
import socket, fastapi, lightgbm, numpy, uvicorn
booster = lightgbm.Booster(model_file="trees.txt")
names = booster.feature_name()
app = fastapi.FastAPI()

@app.post("/predict")
async def predict(record: dict[str, float]):
    chance = booster.predict(numpy.array([[record[name] for name in names]]), num_threads=1)[0]
    return {"prediction": str(int(chance > 0.5))}

listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
"""


@contextmanager
def serving(bench: Bench, *command: str | Path) -> Iterator[tuple[str, int]]:
    with subprocess.Popen(command, cwd=bench.scratch, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield cast(IO[str], server.stdout).readline().strip() + "/predict", server.pid
        finally:
            server.terminate()


def load(bench: Bench, address: str) -> tuple[float, None]:
    command = ["wrk", "-t1", "-c16", "-d2s", "-s", "post.lua", address]
    report = subprocess.check_output(command, cwd=bench.scratch, text=True)
    bench.agree("Non-2xx" not in report and "Socket errors" not in report, report)
    return 1 / float(re.findall(r"Requests/sec: *(\S+)", report)[0]), None


def held(process: int) -> tuple[float, int]:
    """Its megabytes and its open files."""
    status = Path(f"/proc/{process}/status").read_text()
    kilobytes = int(re.findall(r"VmRSS:\s*(\d+)", status)[0])
    return kilobytes / 1000, len(list(Path(f"/proc/{process}/fd").iterdir()))


def leaks(bench: Bench, address: str, process: int, good: str) -> None:
    bodies = [good, f"[{good},{good}]", good[:-1], good.replace(": ", ': "x", "y": ', 1), "{}"]
    after = {}
    for hundred in range(1, 1001):
        connection = HTTPConnection(address.split("/")[2])
        for body in bodies * 20:
            connection.request("POST", "/predict", body.encode())
            connection.getresponse().read()
        if hundred in (10, 1000):
            after[hundred] = held(process)
        connection.close()
    what = "from 1,000 requests to 100,000, good and bad"
    bench.at_most(f"memory gained {what}", after[1000][0] - after[10][0], 1, "MB")
    bench.at_most("open files gained", after[1000][1] - after[10][1], 0, "")


def run(bench: Bench) -> None:
    ((X, y),) = read([bench.data("credit_default/train.csv")], "defaulted")
    X = X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")}).astype(float)
    booster = lightgbm.LGBMClassifier(verbose=-1).fit(X, y).booster_
    booster.save_model(bench.scratch / "trees.txt")
    bench.write("r.req", RULES)
    bench.proviso("import", "r.req", "trees.txt", "--classes", "0,1", "-o", "m.pvm")
    records = [
        json.dumps(record)
        for record in X[X.filter(regex=r"^pay_\d$").max(axis=1) < 6][:200].to_dict("records")
    ]
    bench.write(
        "post.lua",
        f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
        f"wrk.body = [[{records[0]}]]\n",
    )

    def label(address: str, record: str) -> str:
        request = urllib.request.Request(
            address, record.encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as response:
            return str(json.load(response)["prediction"])

    with (
        serving(bench, BUILD / "proviso", "serve", "m.pvm", "--port", "0") as (ours, process),
        serving(bench, sys.executable, "-c", PEER) as (theirs, _),
    ):
        bench.agree(all(label(ours, x) == label(theirs, x) for x in records), "the labels")
        sides = [partial(load, bench, address) for address in (ours, theirs)]
        (our_time, _), (their_time, _) = in_turn(3, *sides)
        bench.race("a request", our_time, "FastAPI and LightGBM, one worker", their_time, 10)
        leaks(bench, ours, process, records[0])
