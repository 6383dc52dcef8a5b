"""S3, against moto's server on loopback."""

import contextlib
import http.server
import logging
import os
import random
import signal
import socket
import socketserver
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from conftest import ROOT, parquet_rows, streamed_rows
from moto.server import ThreadedMotoServer


def environment(port):
    ours = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    keys = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1"}
    return {**ours, **keys, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "NO_PROXY": "127.0.0.1"}


@pytest.fixture(scope="module")
def port():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def bucket(port, request):
    keys = {"aws_access_key_id": "key", "aws_secret_access_key": "secret", "region_name": "us-east-1"}
    s3 = boto3.resource("s3", endpoint_url=f"http://127.0.0.1:{port}", **keys)
    return s3.create_bucket(Bucket=request.node.name.replace("_", "-")[:50].strip("-"))


def upload(bucket, folder, prefix):
    for path in folder.rglob("*"):
        key = f"{prefix}/{path.relative_to(folder)}"
        bucket.put_object(Key=key + "/" * path.is_dir(), Body=b"" if path.is_dir() else path.read_bytes())


def download(bucket, prefix, folder):
    for found in bucket.objects.filter(Prefix=prefix):
        (folder / found.key).parent.mkdir(parents=True, exist_ok=True)
        (folder / found.key).write_bytes(found.get()["Body"].read())
    return folder / prefix


def test_a_table_is_read_and_written(lazysimple, orders, bucket, port, tmp_path):
    upload(bucket, orders.path, "orders")
    upload(bucket, orders.path / "day=2024-05-10", "orders-old")
    env, source, dest = environment(port), f"s3a://{bucket.name}/orders/", f"s3://{bucket.name}/out"
    assert streamed_rows(lazysimple("cat", source, *orders.schema, "--to=arrow", env=env)) == orders.rows
    filtered = lazysimple("cat", source, *orders.schema, "--to=arrow", "--partition=region=eu", env=env)
    assert streamed_rows(filtered) == [row for row in orders.rows if row["region"] == "eu"]

    lazysimple("convert", source, dest, *orders.schema, "--file-size=100KB", env=env)
    lazysimple("convert", source, dest, *orders.schema, env=env, status=1)
    lazysimple("convert", source, dest, *orders.schema, "--overwrite", env=env)
    assert parquet_rows(download(bucket, "out", tmp_path)) == orders.rows
    assert streamed_rows(lazysimple("cat", dest, *orders.schema, "--to=arrow", env=env)) == orders.rows
    assert b"No such file" in lazysimple("cat", dest + "-not", *orders.schema, env=env, status=1).stderr


def test_more_than_a_thousand_objects(lazysimple, bucket, port):
    client = bucket.meta.client
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda n: client.put_object(Bucket=bucket.name, Key=f"t/{n:06}_0", Body=b"%d\n" % n), range(1100))
        )
    result = lazysimple("cat", f"s3://{bucket.name}/t", "--columns=n int", "--to=arrow", env=environment(port))
    assert streamed_rows(result) == [{"n": n} for n in range(1100)]


@contextlib.contextmanager
def dropping_proxy(port, drops, seconds_per_byte=0):
    """Passes connections on to the server, and cuts each after the bytes that `drops` gives."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            budget = [drops()]

            def pump(source, sink):
                with contextlib.suppress(OSError):
                    while budget[0] > 0 and (data := source.recv(min(65536, budget[0]))):
                        budget[0] -= len(data)
                        time.sleep(seconds_per_byte * len(data))
                        sink.sendall(data)
                for end in (source, sink):
                    with contextlib.suppress(OSError):
                        end.shutdown(socket.SHUT_RDWR)

            with socket.create_connection(("127.0.0.1", port)) as server:
                replies = threading.Thread(target=pump, args=(server, self.request))
                replies.start()
                pump(self.request, server)
                replies.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy.server_address[1]
        proxy.shutdown()


def test_a_large_object_over_dropped_connections(lazysimple, bucket, port, tmp_path):
    rng, lines = random.Random(3), b"".join(b"%d\x01%s\n" % (n, b"x" * 1000) for n in range(40_000))
    (tmp_path / "t").write_bytes(lines)
    url, options = f"s3://{bucket.name}/t.txt", ["--columns=n int, s string", "--to=text"]
    lazysimple("convert", tmp_path / "t", url, *options, env=environment(port))
    assert bucket.Object("t.txt").e_tag.endswith('-3"'), "it should have gone up in three parts"
    with dropping_proxy(port, lambda: rng.choice([3_000_000, 1 << 40])) as flaky:
        assert lazysimple("convert", url, "-", *options, env=environment(flaky)).stdout == lines


def test_a_job_that_loses_the_server_is_finished_by_the_next(command, lazysimple, orders, bucket, port, tmp_path):
    upload(bucket, orders.path, "orders")
    rng, out = random.Random(4), f"s3://{bucket.name}/out"
    convert = ["convert", f"s3://{bucket.name}/orders", out, *orders.schema, "--file-size=50KB"]
    with dropping_proxy(port, lambda: rng.choice([300, 20_000, 1 << 40, 1 << 40])) as flaky:
        for seconds in [2, 3]:
            with contextlib.suppress(subprocess.TimeoutExpired):
                subprocess.run([command, *convert], env=environment(flaky), capture_output=True, timeout=seconds)
            rows = parquet_rows(folder) if list((folder := download(bucket, "out", tmp_path)).rglob("part-*")) else []
            assert all(row == orders.rows[row["id"]] for row in rows)
    lazysimple(*convert, env=environment(port))
    assert parquet_rows(download(bucket, "out", tmp_path)) == orders.rows


def test_a_crash_at_any_point_costs_no_rows(bucket, port):
    """`CRASH_TEST_STRIDE=1` tries every point, which takes several minutes."""
    settings = {"CRASH_TEST_STRIDE": "11", **environment(port), "CRASH_TEST_URL": f"s3://{bucket.name}/crash"}
    test = ["cargo", "test", "--locked", "--test=crash", "--", "at_any_point", "--nocapture"]
    subprocess.run(test, cwd=ROOT, env=settings, check=True)


def test_a_second_writer_is_refused_until_the_first_is_dead(command, lazysimple, orders, bucket, port):
    convert = ["convert", orders.path, f"s3://{bucket.name}/out/", *orders.schema, "--file-size=10KB"]
    with subprocess.Popen([command, *convert], env=environment(port)) as first:
        while not list(bucket.objects.filter(Prefix="out/_UNFINISHED")):
            time.sleep(0.005)
        first.send_signal(signal.SIGSTOP)
        try:
            assert b"another job is writing" in lazysimple(*convert, env=environment(port), status=1).stderr
        finally:
            first.kill()
    lazysimple(*convert, env=environment(port))
    assert streamed_rows(lazysimple("cat", convert[2], "--to=arrow", env=environment(port))) == orders.rows


def test_credentials_are_in_no_message(lazysimple):
    class Refusal(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = (
                f"<Error><Code>ExpiredToken</Code><Message>Too old.</Message><Token-0>{self.headers}</Token-0></Error>"
            )
            self.send_response(400)
            self.end_headers()
            self.wfile.write(body.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Refusal) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://user:HIDDEN@127.0.0.1:{server.server_port}"
        secrets = {"AWS_ACCESS_KEY_ID": "HIDDEN", "AWS_SESSION_TOKEN": "HIDDEN", "AWS_ENDPOINT_URL": endpoint}
        failed = lazysimple("cat", "s3://bucket/t", "--columns=n int", env=environment(0) | secrets, status=1)
        server.shutdown()
    assert b"ExpiredToken: Too old." in failed.stderr and b"HIDDEN" not in failed.stderr


def test_a_key_with_a_doubled_slash_is_read(lazysimple, bucket, port):
    for number, key in enumerate(["t/day=1/0", "t/day=1//1", "t//day=2/0"]):
        bucket.put_object(Key=key, Body=b"%d\n" % number)
    cat = ["cat", f"s3://{bucket.name}/t", "--columns=n int, day int", "--to=arrow"]
    rows = streamed_rows(lazysimple(*cat, env=environment(port)))
    assert sorted((row["n"], row["day"]) for row in rows) == [(0, 1), (1, 1), (2, 2)]
    assert streamed_rows(lazysimple(*cat, "--partition=day=2", env=environment(port))) == [{"n": 2, "day": 2}]


@pytest.mark.parametrize("mark", ["t_$folder$", "t/"])
def test_marks_of_directories_are_an_empty_table_and_block_nothing(lazysimple, bucket, port, mark):
    for key in [mark, "out_$folder$", "out/day=1_$folder$"]:
        bucket.put_object(Key=key, Body=b"")
    env = environment(port)
    env["AWS_ENDPOINT_URL_S3"] = env.pop("AWS_ENDPOINT_URL")
    lazysimple("convert", f"s3://{bucket.name}/t", f"s3://{bucket.name}/out/", "--columns=n int", env=env)
    assert streamed_rows(lazysimple("cat", f"s3://{bucket.name}/out", "--to=arrow", env=env)) == []


def test_a_part_may_take_longer_than_half_a_minute(lazysimple, bucket, port, tmp_path):
    (tmp_path / "t").write_bytes(b"%s\n" % (b"x" * 999) * 4000)
    with dropping_proxy(port, lambda: 1 << 40, seconds_per_byte=33 / 4e6) as slow:
        url = f"s3://{bucket.name}/t.txt"
        lazysimple("convert", tmp_path / "t", url, "--columns=s string", env=environment(slow), timeout=55)
    assert bucket.Object("t.txt").content_length == 4e6
