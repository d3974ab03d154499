"""Serves shop.v1.Mirror, and prints its port. Its answer holds the request, and Python's own JSON for it."""
import sys
from concurrent.futures import ThreadPoolExecutor
from os.path import dirname, join

import grpc
from google.protobuf import json_format
from grpc_tools import protoc

protos, out = join(dirname(__file__), "protos"), sys.argv[1]
includes = [protos, join(dirname(protoc.__file__), "_proto"), "/usr/include"]
files = ["shop/v1/shop.proto", "shop/v1/everything.proto"]
assert protoc.main(["protoc", *(f"-I{each}" for each in includes), f"--python_out={out}", *files]) == 0
sys.path.insert(0, out)
from shop.v1.everything_pb2 import Everything
from shop.v1.shop_pb2 import Echo


def reflect(request, context):
    if request.text == "fail":
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, "100% épuisé")
    return Echo(message=request, json=json_format.MessageToJson(request, True))


handler = grpc.unary_unary_rpc_method_handler(reflect, Everything.FromString, Echo.SerializeToString)
server = grpc.server(ThreadPoolExecutor(2), compression=grpc.Compression.Gzip)
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("shop.v1.Mirror", {"Reflect": handler})])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
sys.stdin.read()
