"""What the plugin's own resources get from the engine, and send back."""

import pulumi
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import rpc

from tazuna_pulumi.package.sdk import Properties


def test_secrets_and_unknowns_go_back_as_they_came():
    sent = Struct()
    sent.update(
        {
            "plain": ["a", 1],
            "unknown": rpc.UNKNOWN,
            "secret": rpc.wrap_rpc_secret({"known": "b", "later": rpc.UNKNOWN}),
            "both": rpc.wrap_rpc_secret(rpc.UNKNOWN),
        }
    )
    properties = Properties(sent)
    assert properties.plain == {
        "plain": ["a", 1],
        "unknown": pulumi.UNKNOWN,
        "secret": {"known": "b", "later": pulumi.UNKNOWN},
        "both": pulumi.UNKNOWN,
    }
    assert properties.serialize(properties.plain) == sent


def test_a_secret_inside_a_property_makes_all_of_it_one():
    sent = Struct()
    sent.update({"start": {"kept": [rpc.wrap_rpc_secret("a")]}})
    properties = Properties(sent)
    assert properties.plain == {"start": {"kept": ["a"]}}
    assert rpc.is_rpc_secret(
        rpc.deserialize_properties(properties.serialize(properties.plain))["start"]
    )
