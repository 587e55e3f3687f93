"""Admin calls are declared as proto/ has them, and a node that never answers one is given up on."""

import pytest
from google.protobuf.message_factory import GetMessageClass

from ringlab import Cluster
from ringlab.cluster.deploy import keeper_client
from ringlab.cluster.processes.launcher import Launcher
from ringlab.rpc import admin_calls, admin_pb2, keeper_pb2
from ringlab.rpc.admin_calls import AdminCall
from ringlab.rpc.grpc.admin import methods_of
from tests.support.processes import until


@pytest.mark.parametrize(("module", "proto"), [(admin_calls, admin_pb2), (keeper_client, keeper_pb2)])
def test_the_calls_are_those_of_the_proto_file(module, proto):
    declared = {each for each in vars(module).values() if isinstance(each, AdminCall)}
    assert declared == {
        AdminCall(name, GetMessageClass(method.input_type), GetMessageClass(method.output_type))
        for service in proto.DESCRIPTOR.services_by_name.values()
        for name, method in methods_of(service).items()
    }


def test_a_node_learns_of_a_recording_by_a_call_or_by_reading_its_manifest_again():
    with Cluster(nodes=1) as cluster:
        file = cluster.folder.event_file("n1")
        cluster.backend.set_recording("all")
        assert file.exists()
        file.unlink()
        Launcher(cluster.folder, exit_with_parent=False).reload(["n1"])
        until(file.exists)
