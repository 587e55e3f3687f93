"""The exporter's server, over figures that the test supplies."""

import socket
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPSConnection
from threading import Barrier
from types import SimpleNamespace

import pytest
import trustme

from ringlab.cluster.real.prometheus import gather, serve
from ringlab.host.tls import Tls
from ringlab.util.user_errors import ClusterError
from tests.support.metrics import Scrape


@contextmanager
def serving(collect, tls=None):
    with serve(collect, "127.0.0.1", 0, tls) as server:
        try:
            yield server.server_address
        finally:
            server.shutdown()


def get(connection):
    try:
        connection.request("GET", "/metrics")
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_each_scrape_asks_again():
    answers = iter([{"n1": None}, {"n2": None}])
    with serving(lambda: next(answers)) as place:
        scrapes = [Scrape(get(HTTPConnection(*place))[1]) for _ in range(2)]
    assert [each("ringlab_up") for each in scrapes] == [{"n1": 0}, {"n2": 0}]


def test_a_cluster_that_is_gone_fails_the_scrape(capfd):
    def gone():
        raise ClusterError("no cluster in <here>")

    with serving(gone) as place:
        status, text = get(HTTPConnection(*place))
    assert status == 503
    assert "no cluster in &lt;here&gt;" in text
    assert capfd.readouterr().err == ""


def test_a_taken_port_is_named():
    with serving(dict) as (address, port), pytest.raises(ClusterError, match=f"{address}:{port}: .* in use"):
        serve(dict, address, port, None)


def test_tls_serves_on_past_a_silent_client_and_a_plain_one(tmp_path, capfd):
    tls, authority = Tls(tmp_path), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tls.ca)
    issued.cert_chain_pems[0].write_to_path(tls.certificate)
    issued.private_key_pem.write_to_path(tls.key)
    with serving(lambda: {"n1": None}, tls) as place, socket.create_connection(place):
        with pytest.raises(ConnectionError):
            get(HTTPConnection(*place))
        status, text = get(HTTPSConnection(*place, context=tls.client_context()))
    assert (status, Scrape(text)("ringlab_up")) == (200, {"n1": 0})
    assert capfd.readouterr().err == ""


def test_no_node_waits_for_another_to_answer():
    nodes = [f"n{number}" for number in range(1, 41)]
    all_asked = Barrier(len(nodes), timeout=60)

    def metrics(node, timeout):
        all_asked.wait()
        return {node: None}

    assert gather(SimpleNamespace(nodes=nodes, metrics=metrics)) == dict.fromkeys(nodes)
